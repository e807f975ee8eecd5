-- Between the globe and an area's grid, where a point is (column, row) from the upper left corner.

CREATE OR REPLACE FUNCTION _terrain_lonlat(area_id integer, cells geometry) RETURNS geometry
LANGUAGE sql STABLE
RETURN (SELECT ST_Transform(ST_SetSRID(ST_Affine(cells, t[1], t[2], t[4], t[5], t[3], t[6]), srid), 4326)
        FROM (SELECT srid, transform AS t FROM terrain_area WHERE id = area_id) a);

-- Only for a geometry within the area's extent: far from it, a projection may fail.
CREATE OR REPLACE FUNCTION _terrain_cells(lonlat geometry, srid integer, t float8[]) RETURNS geometry
LANGUAGE sql IMMUTABLE
RETURN ST_SetSRID(ST_Affine(ST_Translate(ST_Transform(lonlat, srid), -t[3], -t[6]),
                            t[5] / (t[1] * t[5] - t[2] * t[4]), -t[2] / (t[1] * t[5] - t[2] * t[4]),
                            -t[4] / (t[1] * t[5] - t[2] * t[4]), t[1] / (t[1] * t[5] - t[2] * t[4]), 0, 0), 0);

-- PL/pgSQL keeps the plans of these two, which run for every route.
CREATE OR REPLACE FUNCTION _terrain_stops(area_id integer, points geometry[])
RETURNS TABLE (usable boolean, x float8, y float8)
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
DECLARE
    area terrain_area := (SELECT a FROM terrain_area a WHERE a.id = area_id);
    point geometry;
BEGIN
    FOREACH point IN ARRAY points LOOP
        point := ST_GeomFromWKB(_point(point), 4326);
        usable := coalesce(abs(ST_X(point)) <= 180 AND abs(ST_Y(point)) <= 90, false);
        point := CASE WHEN NOT usable THEN NULL
                      WHEN ST_Intersects(point, area.extent) THEN _terrain_cells(point, area.srid, area.transform) END;
        x := ST_X(point);
        y := ST_Y(point);
        RETURN NEXT;
    END LOOP;
END $$;

-- A line straight on the grid bends in longitude and latitude, so it gets a point every 16 cells.
CREATE OR REPLACE FUNCTION _terrain_line(area_id integer, cells bytea, OUT geom geometry, OUT distance_m float8)
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
DECLARE
    line geometry := ST_GeomFromWKB(cells);
BEGIN
    geom := _terrain_lonlat(area_id, CASE WHEN ST_Length(line) > 0 THEN ST_Segmentize(line, 16) ELSE line END);
    distance_m := ST_Length(geom::geography);
END $$;

CREATE OR REPLACE FUNCTION _terrain_usable(shape geometry) RETURNS boolean
LANGUAGE sql STABLE
RETURN shape IS NULL OR ST_NPoints(shape) <= 100000
   AND NOT EXISTS (SELECT FROM ST_DumpPoints(shape) p WHERE NOT (abs(ST_X(p.geom)) < 1e9 AND abs(ST_Y(p.geom)) < 1e9))
   AND _try_lonlat(shape) IS NOT NULL;

-- The part of a geometry that is on the area, on its grid. Edges are cut short so that they keep their course.
CREATE OR REPLACE FUNCTION _terrain_shape(area_id integer, shape geometry) RETURNS geometry
LANGUAGE sql STABLE
RETURN (SELECT ST_Collect(_terrain_cells(ST_Segmentize(part, 0.01), a.srid, a.transform))
        FROM terrain_area a,
             ST_Dump(a.extent) box,
             ST_Dump(ST_CurveToLine(ST_Force2D(shape))) piece,
             LATERAL (SELECT ST_Length(ST_BoundingDiagonal(piece.geom)) / 32 AS step) s,
             ST_ClipByBox2D(_lonlat(CASE WHEN step > 0 THEN ST_Segmentize(piece.geom, step) ELSE piece.geom END),
                            box.geom::box2d) part
        WHERE a.id = area_id AND NOT ST_IsEmpty(piece.geom) AND NOT ST_IsEmpty(part));

CREATE OR REPLACE FUNCTION _terrain_touched(area_id integer, shape geometry) RETURNS raster
LANGUAGE sql STABLE
RETURN (SELECT ST_AsRaster(cells, scalex => 1::float8, scaley => 1::float8, gridx => 0::float8, gridy => 0::float8,
                           pixeltype => '8BUI', touched => true)
        FROM _terrain_shape(area_id, shape) cells WHERE cells IS NOT NULL);

-- Cached arrays are named by the area's revision, so any edit of its tables must change that.
CREATE OR REPLACE FUNCTION _terrain_changed() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    IF TG_TABLE_NAME = 'terrain_area' THEN
        NEW.revision := gen_random_uuid();
    ELSE
        UPDATE terrain_area SET revision = revision WHERE TG_OP = 'TRUNCATE' OR id IN (OLD.area_id, NEW.area_id);
    END IF;
    RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER changed BEFORE UPDATE ON terrain_area FOR EACH ROW EXECUTE FUNCTION _terrain_changed();
CREATE OR REPLACE TRIGGER changed AFTER INSERT OR UPDATE OR DELETE ON terrain_class
    FOR EACH ROW EXECUTE FUNCTION _terrain_changed();
CREATE OR REPLACE TRIGGER changed AFTER INSERT OR UPDATE OR DELETE ON terrain_tile
    FOR EACH ROW EXECUTE FUNCTION _terrain_changed();
CREATE OR REPLACE TRIGGER emptied AFTER TRUNCATE ON terrain_class EXECUTE FUNCTION _terrain_changed();
CREATE OR REPLACE TRIGGER emptied AFTER TRUNCATE ON terrain_tile EXECUTE FUNCTION _terrain_changed();
