-- add_trip and match_track.

DO $$ BEGIN
    CREATE TYPE trip_match AS (
        trip_id bigint, part integer, status text, started_at timestamptz, duration_s float8, length_m float8,
        matched_share real, arcs integer[], geom geometry(LineString, 4326));
EXCEPTION WHEN duplicate_object THEN END $$;

-- A caller's track as the WKB of a LineString M in longitude and latitude.
CREATE OR REPLACE FUNCTION _track_wkb(track geometry) RETURNS bytea
LANGUAGE plpgsql IMMUTABLE STRICT SET search_path FROM CURRENT AS $$
BEGIN
    IF ST_IsEmpty(track) THEN
        RETURN NULL;
    ELSIF ST_GeometryType(track) IN ('ST_MultiLineString', 'ST_MultiPoint', 'ST_Point') THEN
        track := ST_LineFromMultiPoint(ST_Points(track));
    ELSIF ST_GeometryType(track) <> 'ST_LineString' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a track must be a line, not a ' || substr(ST_GeometryType(track), 4),
            HINT = 'Build it with ST_MakeLine(point ORDER BY time).';
    END IF;
    RETURN ST_AsBinary(ST_Force3DM(_lonlat(track)), 'NDR');
END
$$;

CREATE OR REPLACE FUNCTION _match_line(wkb bytea)
RETURNS TABLE (part integer, status text, started_at float8, duration_s float8, length_m float8, matched_share real,
               arcs integer[], geom bytea)
LANGUAGE plpython3u STABLE AS $$
    from prefdb_pl import trips
    return trips.of_line(wkb)
$$;

CREATE OR REPLACE FUNCTION match_track(track geometry) RETURNS SETOF trip_match
LANGUAGE plpgsql STABLE SECURITY DEFINER COST 10000 ROWS 1 SET search_path FROM CURRENT AS $$
DECLARE
    wkb bytea := _track_wkb(track);
BEGIN
    RETURN QUERY
    SELECT NULL::bigint, part, status, to_timestamp(started_at), duration_s, length_m, matched_share, arcs,
           ST_GeomFromEWKB(geom)::geometry(LineString, 4326)
    FROM _match_line(wkb);
END
$$;
COMMENT ON FUNCTION match_track IS
    'Cuts a GPS track into trips and matches them to the roads, storing nothing. M, if any, is Unix seconds.';

CREATE OR REPLACE FUNCTION _line_to_store(wkb bytea) RETURNS bytea
LANGUAGE plpython3u IMMUTABLE AS $$
    from prefdb_pl import trips
    return trips.line_to_store(wkb)
$$;

CREATE OR REPLACE FUNCTION add_trip(driver text, track geometry, started_at timestamptz DEFAULT NULL)
RETURNS SETOF trip_match
LANGUAGE plpgsql VOLATILE SECURITY DEFINER COST 10000 ROWS 1 SET search_path FROM CURRENT AS $$
#variable_conflict use_column
DECLARE
    line geometry := ST_GeomFromWKB(_line_to_store(_track_wkb(add_trip.track)));
    packed bytea := _pack(line);
    start timestamptz;
    finish timestamptz;
    identity bytea;
    stored bigint;
BEGIN
    IF NOT isfinite(add_trip.started_at) THEN
        RAISE invalid_parameter_value USING MESSAGE = 'started_at must be a finite time, or NULL';
    END IF;
    SELECT coalesce(to_timestamp(min(ST_M(geom))), add_trip.started_at), to_timestamp(max(ST_M(geom)))
    INTO start, finish FROM ST_DumpPoints(line) WHERE ST_M(geom) >= 0;
    -- Two trips with no time can take the same route, so those are never taken for each other.
    identity := substr(sha256(convert_to(
        ROW(add_trip.driver, md5(packed), coalesce(extract(epoch FROM start)::text, gen_random_uuid()::text))::text,
        'UTF8')), 1, 16);
    INSERT INTO track (key, driver, fixes, started_at, ended_at, twkb)
    VALUES (identity, add_trip.driver, _count_fixes(packed, coalesce(ST_NPoints(add_trip.track), 0)), start, finish, packed)
    ON CONFLICT (key) DO NOTHING
    RETURNING id INTO stored;
    IF FOUND THEN
        INSERT INTO pending_track VALUES (stored);
        PERFORM _match_tracks(ARRAY[stored]);
    END IF;
    RETURN QUERY
    SELECT trip.id, part, status, trip.started_at, duration_s, length_m, matched_share, arcs, trip.geom
    FROM track JOIN trip ON track_id = track.id LEFT JOIN trip_route ON trip_id = trip.id
    WHERE key = identity ORDER BY part;
END
$$;

CREATE OR REPLACE FUNCTION add_trip(driver anyelement, track geometry, started_at timestamptz DEFAULT NULL)
RETURNS SETOF trip_match
LANGUAGE sql VOLATILE COST 10000 ROWS 1 AS $$ SELECT * FROM prefdb.add_trip($1::pg_catalog.text, $2, $3) $$;

DO $$ DECLARE kind text; BEGIN
    FOREACH kind IN ARRAY '{text, anyelement}'::text[] LOOP
        EXECUTE format('COMMENT ON FUNCTION add_trip(%s, geometry, timestamptz) IS %L', kind,
            'Stores a GPS track and returns its matched trips. M, if any, is Unix seconds and overrides started_at.');
    END LOOP;
END $$;
