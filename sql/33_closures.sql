-- Closures keep the arcs that they touch, so that a route has no spatial query to make.

CREATE OR REPLACE FUNCTION _find_closed_arcs() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    NEW.geom := ST_Force2D(_lonlat(NEW.geom));
    NEW.arcs := ARRAY(SELECT unnest(_arcs_touching(NEW.geom))
                      UNION SELECT id FROM arc WHERE osm_way_id = NEW.osm_way_id
                      UNION SELECT id FROM arc WHERE id = NEW.arc_id);
    RETURN NEW;
END
$$;
CREATE OR REPLACE TRIGGER find_closed_arcs BEFORE INSERT OR UPDATE ON closure
FOR EACH ROW EXECUTE FUNCTION _find_closed_arcs();
