-- Cutting tracks into trips and matching them to the roads.

DO $$ BEGIN
    CREATE TYPE _cut_trip AS (
        track_id bigint, part integer, first_fix integer, last_fix integer, started_at float8, duration_s float8,
        length_m float8, status text, matched_share real, origin float8[], destination float8[], geom bytea,
        arcs integer[], start_m real, end_m real, seconds real[]);
EXCEPTION WHEN duplicate_object THEN END $$;

-- A function of the row, so that it reads as a column: track.geom.
CREATE OR REPLACE FUNCTION geom(track) RETURNS geometry
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ST_SetSRID(ST_GeomFromTWKB(($1).twkb), 4326);
COMMENT ON FUNCTION geom(track) IS
    'A track''s fixes as a line. M is Unix seconds, or -1 if unknown. A lone fix stands twice.';

CREATE OR REPLACE FUNCTION _pack(line geometry) RETURNS bytea
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ST_AsTWKB(line, 7, 0, 3);

-- Packing drops a fix that repeats the one before it exactly, so fixes are counted afterwards.
CREATE OR REPLACE FUNCTION _count_fixes(twkb bytea, given integer) RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN least(given, ST_NPoints(ST_GeomFromTWKB(twkb)));

CREATE OR REPLACE FUNCTION _cut_tracks(ids bigint[]) RETURNS SETOF _cut_trip
LANGUAGE plpython3u STABLE STRICT SET search_path FROM CURRENT AS $$
    from prefdb_pl import trips
    return trips.of_tracks(ids)
$$;

-- A trip is known by its track and its start, so it keeps its id on a newer map and when its track grows.
CREATE OR REPLACE FUNCTION _store_trips(ids bigint[], trips _cut_trip[]) RETURNS void
LANGUAGE sql VOLATILE SET search_path FROM CURRENT AS $$
    DELETE FROM trip_route USING trip JOIN pending_track USING (track_id) WHERE trip.id = trip_id AND track_id = ANY(ids);
    WITH claimed AS (
        DELETE FROM pending_track WHERE track_id = ANY(ids) RETURNING track_id
    ), cut AS MATERIALIZED (
        SELECT cut.*, external_id, driver, coalesce(to_timestamp(cut.started_at), track.started_at) AS start
        FROM unnest(trips) cut JOIN claimed USING (track_id)
        JOIN track ON track.id = cut.track_id AND track.id = ANY(ids)
    ), stored AS (
        INSERT INTO trip (track_id, part, first_fix, last_fix, external_id, driver, started_at, duration_s,
                          length_m, status, matched_share, origin, destination, geom)
        SELECT track_id, part, first_fix, last_fix, external_id, driver, start, duration_s,
               length_m, status, matched_share, ST_Point(origin[1], origin[2], 4326),
               ST_Point(destination[1], destination[2], 4326), ST_GeomFromEWKB(geom)
        FROM cut
        ORDER BY track_id, part
        ON CONFLICT (track_id, started_at) WHERE track_id IS NOT NULL DO UPDATE
        SET (part, first_fix, last_fix, duration_s, length_m, status, matched_share, origin, destination, geom) = (
            excluded.part, excluded.first_fix, excluded.last_fix, excluded.duration_s, excluded.length_m,
            excluded.status, excluded.matched_share, excluded.origin, excluded.destination, excluded.geom)
        RETURNING id, track_id, part
    ), recut AS (
        DELETE FROM trip
        WHERE track_id = ANY(ids) AND track_id IN (TABLE claimed) AND id NOT IN (SELECT id FROM stored)
    )
    INSERT INTO trip_route (trip_id, arcs, start_m, end_m, seconds)
    SELECT id, arcs, start_m, end_m, seconds FROM stored JOIN cut USING (track_id, part) WHERE arcs IS NOT NULL;
$$;

CREATE OR REPLACE FUNCTION _match_tracks(ids bigint[]) RETURNS void
LANGUAGE sql VOLATILE SET search_path FROM CURRENT AS $$
    SELECT _store_trips(waiting, ARRAY(SELECT _cut_tracks(waiting)))
    FROM (SELECT array_agg(track_id) AS waiting FROM pending_track WHERE track_id = ANY(ids)) pending;
$$;

-- After a change of map. A simulated trip has no fixes, so it stays only if its route can still be driven.
CREATE OR REPLACE FUNCTION _unmatch_trips() RETURNS void
LANGUAGE sql VOLATILE SET search_path FROM CURRENT AS $$
    LOCK track IN SHARE ROW EXCLUSIVE MODE;  -- or add_trip could store a match to the old map
    INSERT INTO pending_track SELECT id FROM track ON CONFLICT DO NOTHING;
    WITH lost AS (
        DELETE FROM trip_route route USING trip
        WHERE trip.id = route.trip_id AND (NOT trip.simulated OR EXISTS (
            SELECT FROM generate_series(2, cardinality(arcs)) step
            WHERE NOT EXISTS (SELECT FROM turn WHERE (from_arc, to_arc) = (arcs[step - 1], arcs[step]))))
        RETURNING trip_id
    )
    UPDATE trip SET status = CASE WHEN simulated THEN 'unmatched' ELSE 'pending' END
    WHERE id IN (SELECT trip_id FROM lost);
$$;

CREATE OR REPLACE VIEW fix AS
SELECT track.id AS track_id, point.path[1] AS position, track.driver,
       to_timestamp(nullif(ST_M(point.geom), -1)) AS time, ST_Force2D(point.geom)::geometry(Point, 4326) AS geom
FROM track, ST_DumpPoints(track.geom) point
WHERE point.path[1] <= track.fixes;
COMMENT ON VIEW fix IS 'The raw GPS fixes, one a row.';
COMMENT ON COLUMN fix.track_id IS 'Its track.';
COMMENT ON COLUMN fix.position IS 'Its place in the track, from 1; see trip.first_fix and trip.last_fix.';
COMMENT ON COLUMN fix.driver IS 'Who drove.';
COMMENT ON COLUMN fix.time IS 'When it was taken.';
COMMENT ON COLUMN fix.geom IS 'Where.';

CREATE OR REPLACE VIEW trip_feature AS
SELECT route.trip_id, sums.*
FROM trip_route route, LATERAL (
    SELECT sum(duration) AS duration, sum(distance) AS distance, sum(motorway) AS motorway, sum(rural) AS rural,
           sum(other_road) AS other_road, sum(left_turn) AS left_turn, sum(right_turn) AS right_turn,
           sum(u_turn) AS u_turn, sum(traffic_obstacle) AS traffic_obstacle, sum(traffic_signal) AS traffic_signal,
           sum(bridge) AS bridge, sum(tunnel) AS tunnel
    FROM unnest(route.arcs, route.arcs[2:]) step (from_arc, to_arc) JOIN turn USING (from_arc, to_arc)
) sums;
COMMENT ON VIEW trip_feature IS 'The paper''s 12 features, summed over the turns of each trip''s route.';
COMMENT ON COLUMN trip_feature.trip_id IS 'The trip.';
DO $$ DECLARE name text; BEGIN
    FOR name IN SELECT attname FROM pg_attribute WHERE attrelid = 'trip_feature'::regclass AND attnum > 1 LOOP
        EXECUTE format('COMMENT ON COLUMN trip_feature.%1$I IS ''The sum of turn.%1$s.''', name);
    END LOOP;
END $$;
