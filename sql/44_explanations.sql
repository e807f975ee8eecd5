-- Why a route was chosen.

DO $$ BEGIN
    CREATE TYPE route_explanation AS (
        feature text, unit text, amount float8, fastest_amount float8, weight float8, multiplier float8, cost float8,
        fastest_cost float8, share float8);
EXCEPTION WHEN duplicate_object THEN END $$;
COMMENT ON TYPE route_explanation IS 'What one feature adds to the cost of a route, and of the fastest route.';

CREATE OR REPLACE FUNCTION _explain_route(question _question)
RETURNS TABLE (name text, amount float8, fastest_amount float8, weight float8, multiplier float8, cost float8,
               fastest_cost float8, share float8)
LANGUAGE plpython3u STABLE ROWS 12 AS $$
    from prefdb_pl import explaining
    return explaining.explain(question)
$$;

CALL _define_routing('explain_route', '', 'SETOF route_explanation ROWS 12', $$
    RETURN QUERY
    SELECT name, unit, amount, fastest_amount, weight, multiplier, cost, fastest_cost, share
    FROM _explain_route(question) LEFT JOIN feature USING (name)
    ORDER BY cost DESC, position
$$, 'A row for each feature, the dearest first: its amount and cost on this route and on the fastest one.');
