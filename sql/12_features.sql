-- The open feature set. Expressions are SQL, so these functions run with the caller's own rights.

-- A query for the features of one scope, as columns f<position>, with the id of each arc or turn.
CREATE OR REPLACE FUNCTION _feature_query(scope text) RETURNS text
LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
    SELECT format('SELECT %I.id, %s FROM %s', $1,
                  string_agg(format(E'coalesce((%s\n)::float8, 0) AS %I', expression, 'f' || position), ', '),
                  -- The planner drops a left join that no expression uses.
                  CASE $1 WHEN 'arc' THEN 'arc' ELSE 'turn LEFT JOIN arc from_arc ON from_arc.id = turn.from_arc
                                                           LEFT JOIN arc to_arc ON to_arc.id = turn.to_arc' END)
    FROM feature WHERE feature.scope = $1 HAVING count(*) > 0
$$;

-- A query for (name, value): one aggregate, a format() pattern over the column, for each feature of a scope.
CREATE OR REPLACE FUNCTION _feature_totals(scope text, aggregate text, source text) RETURNS text
LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
    SELECT format('SELECT f.* FROM (SELECT %s FROM %s) totals, LATERAL (VALUES %s) f (name, value)',
                  string_agg(format(aggregate || ' AS %1$I', 'f' || position), ', '), source,
                  string_agg(format('(%L, %I)', name, 'f' || position), ', ' ORDER BY position))
    FROM feature WHERE feature.scope = $1 HAVING count(*) > 0
$$;

CREATE OR REPLACE FUNCTION feature_values(scope text) RETURNS TABLE (name text, "values" bytea)
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
    -- Sorted once beneath the aggregates, not once in each.
    query text := _feature_totals(scope, $a$coalesce(string_agg(float4send(%1$I::float4), ''), '')$a$,
                                  format('(%s ORDER BY 1) sorted', _feature_query(scope)));
BEGIN
    IF query IS NOT NULL THEN
        RETURN QUERY EXECUTE query;
    END IF;
END
$$;

COMMENT ON FUNCTION feature_values IS
    'Each feature of scope arc or turn, by position, with its values as big-endian float4 in order of id.';

CREATE OR REPLACE FUNCTION _refresh_feature_means() RETURNS void
LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
    query text;
BEGIN
    FOREACH query IN ARRAY ARRAY[
        _feature_totals('turn', 'avg(%1$I)', format('(%s) turns', _feature_query('turn'))),
        -- An arc's features count once for each turn that leaves it.
        _feature_totals('arc', 'sum(%1$I * turns) / sum(turns)', format(
            '(%s) arcs JOIN (SELECT from_arc AS id, count(*)::float8 AS turns FROM turn GROUP BY 1) t USING (id)',
            _feature_query('arc')))
    ] LOOP
        CONTINUE WHEN query IS NULL;
        EXECUTE format('UPDATE feature SET mean = coalesce(f.value, 0) FROM (%s) f WHERE f.name = feature.name',
                       query);
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION _feature_changed() RETURNS trigger
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM _refresh_feature_means();
    PERFORM _build_features() FROM map;
    RETURN NULL;
END
$$;

-- This also refuses an expression that does not run.
CREATE OR REPLACE TRIGGER feature_changed AFTER INSERT OR DELETE OR UPDATE OF name, scope, expression, position ON feature
FOR EACH STATEMENT EXECUTE FUNCTION _feature_changed();
