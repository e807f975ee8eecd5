-- What the dashboard views share. A view reads tables and other views with its owner's rights, but calls
-- functions with the reader's, so shared parts are private views.

-- Comments on a view and its columns, given as name, text, name, text...
CREATE OR REPLACE PROCEDURE _describe(view regclass, comment text, VARIADIC columns text[])
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    EXECUTE format('COMMENT ON VIEW %s IS %L', view, comment);
    FOR place IN 1 .. cardinality(columns) BY 2 LOOP
        EXECUTE format('COMMENT ON COLUMN %s.%I IS %L', view, columns[place], columns[place + 1]);
    END LOOP;
END
$$;

-- A fleet-level view shows a place or a figure only if this many drivers stand behind it.
CREATE OR REPLACE VIEW _crowd AS SELECT 3 AS drivers;

CREATE OR REPLACE VIEW _published AS SELECT id AS model_id FROM model WHERE published AND area IS NULL;

-- Simulated trips count only where there are no real ones, as in training. All trips with no driver may be
-- one person's, so they count as one.
CREATE OR REPLACE VIEW _trip AS
SELECT id, driver, coalesce(driver, '') COLLATE "C" AS person, started_at, duration_s, length_m, status, weather,
       started_at AT TIME ZONE (SELECT timezone FROM map) AS local_time, origin, destination, geom,
       coalesce(started_at, timestamp '2000-01-05 12:00' AT TIME ZONE (SELECT timezone FROM map)) AS depart_at
FROM trip
WHERE NOT simulated OR NOT EXISTS (SELECT FROM trip WHERE status = 'matched' AND NOT simulated);

CREATE OR REPLACE VIEW _driven AS
SELECT id, driver, person, started_at, arcs FROM _trip JOIN trip_route ON trip_id = id WHERE status = 'matched';

-- What each trip's roads are like. The arcs at its ends count whole.
CREATE OR REPLACE VIEW _trip_roads AS
SELECT trip_id, sum(length_m) AS metres, sum(traffic_signals) AS signals,
       sum(_metres_on('motorway', road_class, length_m)) AS motorway_m,
       sum(_metres_on('other_road', road_class, length_m)) AS minor_m
FROM (SELECT trip_id, unnest(arcs) AS id FROM trip_route) step JOIN arc USING (id)
GROUP BY trip_id;

-- Traffic when the model was published, so that a tile need not count it. Counting only the latest trips can
-- hide more roads, never fewer.
CREATE MATERIALIZED VIEW IF NOT EXISTS _traffic AS
SELECT arc_id, sum(trips)::bigint AS trips, count(*) AS drivers
FROM (SELECT arc_id, count(*) AS trips
      FROM (SELECT person, unnest(arcs) AS arc_id FROM (SELECT * FROM _driven ORDER BY id DESC LIMIT 50000) latest) step
      GROUP BY arc_id, person) own
GROUP BY arc_id HAVING count(*) >= (SELECT drivers FROM _crowd);
CREATE UNIQUE INDEX IF NOT EXISTS _traffic_arc ON _traffic (arc_id);

-- The junctions that such traffic passes.
CREATE MATERIALIZED VIEW IF NOT EXISTS _busy_vertex AS
SELECT DISTINCT unnest(ARRAY[source, target]) AS vertex_id FROM _traffic JOIN arc ON arc.id = arc_id;
CREATE UNIQUE INDEX IF NOT EXISTS _busy_vertex_id ON _busy_vertex (vertex_id);

CREATE OR REPLACE PROCEDURE _recount_traffic()
LANGUAGE sql SET search_path FROM CURRENT AS $$
    REFRESH MATERIALIZED VIEW _traffic;
    REFRESH MATERIALIZED VIEW _busy_vertex;
    ANALYZE _traffic, _busy_vertex;
$$;

CREATE OR REPLACE FUNCTION _model_published() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    CALL _recount_traffic();
    RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER count_traffic AFTER UPDATE OF published ON model
FOR EACH ROW WHEN (NEW.published AND NEW.area IS NULL) EXECUTE FUNCTION _model_published();
