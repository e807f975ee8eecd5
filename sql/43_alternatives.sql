-- Other good routes.

CREATE OR REPLACE FUNCTION _route_alternatives(question _question, k integer) RETURNS SETOF _summary
LANGUAGE plpython3u STABLE ROWS 3 AS $$
    from prefdb_pl import alternatives
    return alternatives.alternatives(question, k)
$$;

CALL _define_routing('personal_route_alternatives', ', k integer DEFAULT 3', 'SETOF route_summary ROWS 3', $$
    RETURN QUERY
    SELECT status, distance_m, duration_s, cost, preference_used, known_driver, origin_snap_m, destination_snap_m,
           ST_GeomFromEWKB(geom)::geometry(LineString, 4326)
    FROM _route_alternatives(question, k)
$$, 'Summaries of up to k clearly different routes, the cheapest first. The first is personal_route''s.');
