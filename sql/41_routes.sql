-- personal_route and its family.

DO $$ BEGIN
    CREATE TYPE route_summary AS (
        status text, distance_m float8, duration_s float8, cost float8, preference_used text, known_driver boolean,
        origin_snap_m float8, destination_snap_m float8, geom geometry(LineString, 4326));
    CREATE TYPE route_step AS (
        seq integer, path_seq integer, start_vid bigint, end_vid bigint, node bigint, edge bigint, cost float8,
        agg_cost float8, name text, distance_m float8, duration_s float8, geom geometry(LineString, 4326));
    CREATE TYPE route_edge AS (id bigint, source bigint, target bigint, cost float8);
EXCEPTION WHEN duplicate_object THEN END $$;

CREATE OR REPLACE FUNCTION _route(question _question) RETURNS bytea
LANGUAGE plpython3u STABLE AS $$
    from prefdb_pl import routing
    return routing.route(question)
$$;

CALL _define_routing('personal_route', '', 'geometry', $$
    RETURN ST_GeomFromEWKB(_route(question))
$$, 'The route that a driver would choose, cut at the snapped ends. NULL, with a warning, where there is none.');

CREATE OR REPLACE FUNCTION _route_summary(question _question) RETURNS _summary
LANGUAGE plpython3u STABLE AS $$
    from prefdb_pl import routing
    return routing.summary(question)
$$;

CALL _define_routing('personal_route_summary', '', 'SETOF route_summary ROWS 1', $$
    RETURN QUERY
    SELECT status, distance_m, duration_s, cost, preference_used, known_driver, origin_snap_m, destination_snap_m,
           ST_GeomFromEWKB(geom)::geometry(LineString, 4326)
    FROM _route_summary(question)
$$, 'One row with a route''s status, measures and line. A bad argument sets the status and raises no error.');

CREATE OR REPLACE FUNCTION _route_steps(question _question)
RETURNS TABLE (arc_id integer, distance_m float8, duration_s float8, cost float8, line bytea)
LANGUAGE plpython3u STABLE ROWS 100 AS $$
    from prefdb_pl import routing
    return routing.steps(question)
$$;

CALL _define_routing('personal_route_steps', '', 'SETOF route_step ROWS 100', $$
    RETURN QUERY
    WITH step AS MATERIALIZED (
        SELECT ordinality::int AS seq, source, target, arc_id, cost, name, distance_m, step.duration_s, line
        FROM _route_steps(question) WITH ORDINALITY step JOIN arc ON arc.id = arc_id
    ), path AS (
        SELECT seq, source AS node, arc_id, cost, name, distance_m, duration_s, line FROM step
        UNION ALL
        (SELECT seq + 1, target, -1, 0, NULL, 0, 0, NULL FROM step ORDER BY seq DESC LIMIT 1)
    )
    SELECT seq, seq, (first_value(node) OVER whole)::bigint, (last_value(node) OVER whole)::bigint, node::bigint,
           arc_id::bigint, cost,
           coalesce(sum(cost) OVER (ORDER BY seq ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0),
           name, distance_m, duration_s, ST_GeomFromEWKB(line)::geometry(LineString, 4326)
    FROM path
    WINDOW whole AS (ORDER BY seq ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
    ORDER BY seq
$$, 'A route arc by arc, in pgRouting''s path columns. The first and last arcs are cut at the snapped ends.');

CREATE OR REPLACE FUNCTION _route_edges(
    question _question, OUT ids integer[], OUT sources integer[], OUT targets integer[], OUT costs float8[])
LANGUAGE plpython3u STABLE AS $$
    from prefdb_pl import routing
    return routing.edges(question)
$$;

CALL _define_for_drivers('personal_edges',
    'depart_at timestamptz DEFAULT now(), weather text DEFAULT NULL, preference text DEFAULT NULL,
     weights jsonb DEFAULT NULL', 'SETOF route_edge ROWS 100000', $$
    nowhere bytea := _point(ST_Point(0, 90));
BEGIN
    RETURN QUERY
    SELECT unnest(ids)::bigint, unnest(sources)::bigint, unnest(targets)::bigint, unnest(costs)
    FROM _route_edges(ROW(who, nowhere, nowhere, _moment(depart_at), weather, NULL, NULL, preference, weights::text));
END $$, 'The turn graph with a driver''s costs, as pgRouting edges: id is turn.id, source and target are arcs.');
