-- The cch_dijkstra family: pgRouting 4's signatures, with a graph's name in place of the edges query.

DO $$ BEGIN
    CREATE TYPE path_step AS (
        seq integer, path_seq integer, start_vid bigint, end_vid bigint, node bigint, edge bigint, cost float8,
        agg_cost float8);
    CREATE TYPE path_cost AS (start_vid bigint, end_vid bigint, agg_cost float8);
EXCEPTION WHEN duplicate_object THEN END $$;

-- With `paired`, the i-th start goes to the i-th end only.
CREATE OR REPLACE FUNCTION _path_pieces(name text, starts bigint[], ends bigint[], paired boolean, directed boolean)
RETURNS TABLE (start_vid bigint, end_vid bigint, done integer, node bigint[], edge bigint[], wkb bytea)
LANGUAGE plpython3u STABLE STRICT ROWS 1 AS $$
    from prefdb_pl import graphs
    return graphs.paths(name, starts, ends, paired, directed)
$$;

CREATE OR REPLACE FUNCTION _cch_dijkstra(name text, starts bigint[], ends bigint[], paired boolean, directed boolean)
RETURNS SETOF path_step
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    RETURN QUERY
    SELECT (row_number() OVER ())::integer, * FROM (
        SELECT generate_series(done + 1, done + cardinality(node)), start_vid, end_vid, unnest(node), unnest(edge),
               unnest(ST_DumpValues(costs, 1)), unnest(ST_DumpValues(costs, 2))
        FROM _path_pieces(name, starts, ends, paired, directed), ST_RastFromWKB(wkb) costs) steps;
END
$$;

CREATE OR REPLACE FUNCTION _cost_arrays(name text, starts bigint[], ends bigint[], paired boolean, directed boolean)
RETURNS TABLE (start_vid bigint[], end_vid bigint[], agg_cost float8[])
LANGUAGE plpython3u STABLE STRICT ROWS 1 AS $$
    from prefdb_pl import graphs
    return graphs.costs(name, starts, ends, paired, directed)
$$;

CREATE OR REPLACE FUNCTION _cch_dijkstra_cost(name text, starts bigint[], ends bigint[], paired boolean, directed boolean)
RETURNS SETOF path_cost
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    RETURN QUERY
    SELECT unnest(start_vid), unnest(end_vid), unnest(agg_cost) FROM _cost_arrays(name, starts, ends, paired, directed);
END
$$;

CREATE OR REPLACE FUNCTION _combinations(query text, OUT starts bigint[], OUT ends bigint[])
LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    PERFORM prefdb._require_columns(query, 'source', 'target');
    EXECUTE format('SELECT array_agg(source::bigint), array_agg(target::bigint) FROM %s pairs', prefdb._subquery(query))
    INTO starts, ends;
END
$$;

-- Not STRICT, so that they are inlined. A NULL argument still gives no rows.
DO $define$
DECLARE
    signature record;
BEGIN
    FOR signature IN
        SELECT * FROM (VALUES
            ('cch_dijkstra', 'path_step', 'Cheapest paths on a named graph, as pgr_dijkstra returns them.'),
            ('cch_dijkstra_cost', 'path_cost', 'Their costs alone, as pgr_dijkstraCost returns them.')
        ) family (name, result, comment), (VALUES
            ('start_vid bigint, end_vid bigint', '', 'array_remove(ARRAY[$2], NULL), array_remove(ARRAY[$3], NULL), false'),
            ('start_vid bigint, end_vids bigint[]', '', 'array_remove(ARRAY[$2], NULL), $3, false'),
            ('start_vids bigint[], end_vid bigint', '', '$2, array_remove(ARRAY[$3], NULL), false'),
            ('start_vids bigint[], end_vids bigint[]', '', '$2, $3, false'),
            ('combinations_sql text', '_combinations($2),', 'starts, ends, true')
        ) form (arguments, source, passed)
    LOOP
        EXECUTE format(
            'CREATE OR REPLACE FUNCTION %1$s(name text, %2$s, directed boolean DEFAULT true) RETURNS SETOF %3$s
             LANGUAGE sql STABLE
             BEGIN ATOMIC SELECT found.* FROM %4$s _%1$s(name, %5$s, directed) found; END;
             COMMENT ON FUNCTION %1$s(text, %2$s, boolean) IS %6$L',
            signature.name, signature.arguments, signature.result, signature.source, signature.passed,
            signature.comment);
    END LOOP;
END
$define$;

CREATE OR REPLACE FUNCTION cch_dijkstra_cost_matrix(name text, vids bigint[], directed boolean DEFAULT true)
RETURNS SETOF path_cost
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT * FROM _cch_dijkstra_cost(name, vids, vids, false, directed);
END;
COMMENT ON FUNCTION cch_dijkstra_cost_matrix IS 'The costs between all given vertices, as pgr_dijkstraCostMatrix returns them.';
