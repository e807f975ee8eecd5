-- Named graphs: building, sharing and dropping them. The outer functions run the caller's query as the
-- caller; the inner ones run as the owner and are safe to call with anything.

CREATE OR REPLACE FUNCTION _pack_edges(edges_sql text) RETURNS bytea
LANGUAGE plpgsql STABLE AS $$
DECLARE
    names text[] := prefdb._require_columns(edges_sql, 'id', 'source', 'target', 'cost');
    packed bytea;
    edges bigint;
    whole boolean;
BEGIN
    EXECUTE format(
        'SELECT coalesce(string_agg(int8send(id::int8) || int8send(source::int8) || int8send(target::int8)
                    || float8send(cost::float8) || float8send(coalesce(%s::float8, -1)), ''''), ''''), count(*),
                bool_and((id, source, target) = (id::int8, source::int8, target::int8))
         FROM (SELECT * FROM %s edges LIMIT 20000001) edges',
        CASE WHEN 'reverse_cost' = ANY(names) THEN 'reverse_cost' ELSE 'NULL' END, prefdb._subquery(edges_sql))
    INTO packed, edges, whole;
    IF edges > 20000000 THEN
        RAISE program_limit_exceeded USING MESSAGE = 'a graph has at most 20,000,000 edges';
    ELSIF length(packed) <> 40 * edges THEN
        RAISE null_value_not_allowed USING MESSAGE = 'an edge has a NULL id, source, target or cost';
    ELSIF NOT whole THEN
        RAISE invalid_parameter_value USING MESSAGE = 'an edge''s id, source or target is not an integer';
    END IF;
    RETURN packed;
END
$$;

-- Locks a graph of the caller's. Only its very owner may refresh it, as that runs the owner's query.
CREATE OR REPLACE FUNCTION _own_graph(graph_name text, exactly boolean) RETURNS cch_graph
LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    graph cch_graph;
BEGIN
    SELECT * INTO graph FROM cch_graph WHERE name = graph_name FOR UPDATE;
    IF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format('there is no graph "%s"', graph_name),
            HINT = 'Make it with cch_build(name, edges_sql).';
    ELSIF graph.owner <> _caller() AND (exactly IS NOT FALSE OR NOT (_caller_is(graph.owner) OR _caller_is(current_user))) THEN
        RAISE insufficient_privilege USING MESSAGE = format('graph "%s" belongs to another role', graph_name),
            HINT = 'Its owner can do this, or you after SET ROLE.';
    END IF;
    RETURN graph;
END
$$;

CREATE OR REPLACE FUNCTION _new_graph(graph_name text, edges_sql text) RETURNS void
LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    IF coalesce(length(graph_name), 0) NOT BETWEEN 1 AND 200 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a graph''s name must have 1 to 200 characters';
    END IF;
    INSERT INTO cch_graph (name, owner, edges_sql) VALUES (graph_name, _caller(), edges_sql) ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RAISE duplicate_object USING MESSAGE = format('graph "%s" already exists', graph_name),
            HINT = 'Use cch_refresh, or cch_drop first.';
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION _store_graph(graph_id integer, packed bytea, OUT vertices integer, OUT edges integer)
LANGUAGE plpython3u VOLATILE AS $$
    from prefdb_pl import graphs
    return graphs.store(graph_id, packed)
$$;

CREATE OR REPLACE FUNCTION _fill_graph(graph_name text, packed bytea) RETURNS void
LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    graph_id integer := (_own_graph(graph_name, true)).id;
BEGIN
    UPDATE cch_graph SET (vertices, edges) = (SELECT * FROM _store_graph(graph_id, packed)), refreshed_at = now()
    WHERE id = graph_id;
END
$$;

CREATE OR REPLACE FUNCTION cch_refresh(name text) RETURNS void
LANGUAGE plpgsql VOLATILE AS $$
DECLARE
    edges_sql text := (prefdb._own_graph(name, true)).edges_sql;
BEGIN
    PERFORM prefdb._fill_graph(name, prefdb._pack_edges(edges_sql));
END
$$;
COMMENT ON FUNCTION cch_refresh IS 'Run a graph''s query again. If only costs changed, the ordering is kept.';

CREATE OR REPLACE FUNCTION cch_build(name text, edges_sql text) RETURNS void
LANGUAGE plpgsql VOLATILE AS $$
BEGIN
    PERFORM prefdb._new_graph(name, coalesce(edges_sql, 'SELECT'));
    PERFORM prefdb.cch_refresh(name);
END
$$;
COMMENT ON FUNCTION cch_build IS 'Make a named snapshot of a pgRouting edges query, for cch_dijkstra.';

CREATE OR REPLACE FUNCTION _drop_graph(graph_id integer) RETURNS void
LANGUAGE plpython3u VOLATILE AS $$
    from prefdb_pl import graphs
    graphs.drop(graph_id)
$$;

CREATE OR REPLACE FUNCTION cch_drop(name text) RETURNS void
LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    graph_id integer := (_own_graph(name, false)).id;
BEGIN
    DELETE FROM cch_graph WHERE id = graph_id;
    PERFORM _drop_graph(graph_id);
END
$$;
COMMENT ON FUNCTION cch_drop IS 'Remove a graph.';

CREATE OR REPLACE FUNCTION cch_grant(name text, role regrole, allowed boolean DEFAULT true) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    graph_id integer := (_own_graph(name, false)).id;
    reader text := pg_get_userbyid(role);
BEGIN
    UPDATE cch_graph SET readers = array_remove(readers, reader) || CASE WHEN allowed THEN ARRAY[reader] END
    WHERE id = graph_id;
END
$$;
COMMENT ON FUNCTION cch_grant IS 'Let another role route on a graph, or with allowed => false no longer.';

CREATE OR REPLACE FUNCTION _readable_graph(graph_name text) RETURNS TABLE (id integer, digests text)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT graph.id, costs.digest || ' ' || hierarchy.digest
    FROM cch_graph graph
    JOIN bundle_chunk costs ON (costs.name, costs.position) = ('graph ' || graph.id::text || ' costs', 0)
    JOIN bundle_chunk hierarchy ON (hierarchy.name, hierarchy.position) = ('graph ' || graph.id::text || ' hierarchy', 0)
    WHERE graph.name = graph_name
      AND (_caller_is(owner) OR EXISTS (SELECT FROM unnest(readers) reader WHERE _caller_is(reader)));
END;
