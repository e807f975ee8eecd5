-- Many routes in one call.

DO $$ BEGIN
    CREATE TYPE route_answer AS (
        id bigint, status text, distance_m float8, duration_s float8, cost float8, preference_used text,
        known_driver boolean, origin_snap_m float8, destination_snap_m float8, geom geometry(LineString, 4326));
    CREATE TYPE _requests AS (
        ids bigint[], drivers text[], origins geometry[], destinations geometry[], departures timestamptz[],
        weathers text[]);
    CREATE TYPE matrix_cell AS (
        origin_idx integer, destination_idx integer, distance_m float8, duration_s float8, cost float8);
EXCEPTION WHEN duplicate_object THEN END $$;

CREATE OR REPLACE FUNCTION _route_batch(
    drivers text[], origins bytea[], destinations bytea[], moments float8[], weathers text[], preference text,
    weights text, model_id integer DEFAULT NULL)
RETURNS SETOF _summary
LANGUAGE plpython3u STABLE AS $$
    from prefdb_pl import routing
    return routing.batch(drivers, origins, destinations, moments, weathers, preference, weights, model_id)
$$;

-- Runs as the owner, so it must be safe to call with any arrays.
CREATE OR REPLACE FUNCTION _answer_requests(asked _requests, preference text, weights jsonb)
RETURNS SETOF route_answer
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    batch record;
BEGIN
    -- In pieces, so that memory does not grow with the number of requests.
    FOR batch IN
        SELECT array_agg(id) AS ids, array_agg(_visible(driver)) AS drivers, array_agg(_point(origin)) AS origins,
               array_agg(_point(destination)) AS destinations, array_agg(_moment(departure)) AS moments,
               array_agg(weather) AS weathers
        FROM (SELECT *, (ordinality - 1) / 20000 AS piece
              FROM unnest(asked.ids, asked.drivers, asked.origins, asked.destinations, asked.departures, asked.weathers)
                   WITH ORDINALITY request (id, driver, origin, destination, departure, weather)
              ORDER BY piece, ordinality) ordered
        GROUP BY piece ORDER BY piece
    LOOP
        RETURN QUERY
        SELECT id, (route).status, (route).distance_m, (route).duration_s, (route).cost, (route).preference_used,
               (route).known_driver, (route).origin_snap_m, (route).destination_snap_m,
               ST_GeomFromEWKB((route).geom)::geometry(LineString, 4326)
        FROM (SELECT unnest(batch.ids) AS id,
                     _route_batch(batch.drivers, batch.origins, batch.destinations, batch.moments, batch.weathers,
                                  preference, weights::text) AS route) answers;
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION personal_routes(requests_sql text, preference text DEFAULT NULL, weights jsonb DEFAULT NULL)
RETURNS SETOF route_answer
LANGUAGE plpgsql STABLE AS $$
DECLARE
    names text[] := prefdb._require_columns(requests_sql, 'id', 'driver', 'origin', 'destination');
    asked prefdb._requests;
BEGIN
    EXECUTE format(
        'SELECT array_agg(id::bigint), array_agg(driver::text), array_agg(origin::%1$s), array_agg(destination::%1$s),
                 array_agg(%2$s::timestamptz), array_agg(%3$s::text) FROM %4$s requests',
        pg_typeof((asked.origins)[1]), CASE WHEN 'depart_at' = ANY(names) THEN 'depart_at' ELSE 'NULL' END,
        CASE WHEN 'weather' = ANY(names) THEN 'weather' ELSE 'NULL' END, prefdb._subquery(requests_sql)) INTO asked;
    RETURN QUERY SELECT * FROM prefdb._answer_requests(asked, preference, weights);
END
$$;
COMMENT ON FUNCTION personal_routes IS
    'The summary for each row (id, driver, origin, destination [, depart_at, weather]) of a query, in its order.';

CREATE OR REPLACE FUNCTION _route_matrix(question _question, origins bytea[], destinations bytea[])
RETURNS TABLE (start integer, wkb bytea)
LANGUAGE plpython3u STABLE ROWS 1 AS $$
    from prefdb_pl import matrix
    return matrix.matrix(question, origins, destinations)
$$;

CALL _define_for_drivers('personal_matrix',
    'origins geometry[], destinations geometry[], depart_at timestamptz DEFAULT now(), weather text DEFAULT NULL,
     avoid geometry DEFAULT NULL, preference text DEFAULT NULL, weights jsonb DEFAULT NULL',
    'SETOF matrix_cell', $$
    width integer := cardinality(destinations);
BEGIN
    IF cardinality(origins) > 0 AND width > 0 THEN
        RETURN QUERY
        SELECT cell / width + 1, cell % width + 1, metres, seconds, cost FROM (
            SELECT generate_series(start, start + ST_Width(cells) - 1) AS cell, unnest(ST_DumpValues(cells, 1)) AS metres,
                   unnest(ST_DumpValues(cells, 2)) AS seconds, unnest(ST_DumpValues(cells, 3)) AS cost
            FROM _route_matrix(
                ROW(who, NULL, NULL, _moment(depart_at), weather, NULL, _arcs_touching(avoid), preference, weights::text),
                _points(origins), _points(destinations)), ST_RastFromWKB(wkb) cells) dumped;
    END IF;
END $$, 'Metres, seconds and cost from each origin to each destination; NULL where there is no route.');
