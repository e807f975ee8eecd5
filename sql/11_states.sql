-- The search graph. A restriction via ways bans three or more arcs in a row, so a search must remember
-- how far into one it is. The states are those of an Aho-Corasick automaton over the banned sequences.

CREATE OR REPLACE VIEW transition AS
SELECT turn.id AS turn_id, turn.from_arc AS from_state, coalesce(state.id, turn.to_arc) AS to_state
FROM turn
LEFT JOIN state ON cardinality(state.arcs) = 2 AND (state.arcs[1], state.arc_id) = (turn.from_arc, turn.to_arc)
UNION ALL
SELECT turn_id, from_state, to_state FROM state_exit;

COMMENT ON VIEW transition IS 'The search graph: its walks are exactly the legal routes.';
COMMENT ON COLUMN transition.turn_id IS 'The turn taken.';
COMMENT ON COLUMN transition.from_state IS 'The state left: an arc''s id, or the id of a row of state.';
COMMENT ON COLUMN transition.to_state IS 'The state reached.';

CREATE OR REPLACE FUNCTION _build_states() RETURNS void
LANGUAGE sql VOLATILE SET search_path FROM CURRENT AS $$
    -- A state for each proper prefix of two or more arcs.
    WITH old AS (
        DELETE FROM state RETURNING id, arcs
    ), prefix AS (
        SELECT DISTINCT arcs[:length] AS arcs FROM restriction, generate_series(2, cardinality(arcs) - 1) length
    )
    INSERT INTO state (id, arc_id, arcs)
    SELECT coalesce(old.id, nextval('arc_ids')), arcs[cardinality(arcs)], arcs
    FROM prefix LEFT JOIN old USING (arcs)
    ORDER BY prefix.arcs;

    -- A turn is legal if no suffix of the walk is banned, and leads to the longest suffix that is a state.
    DELETE FROM state_exit;
    INSERT INTO state_exit (from_state, turn_id, to_state)
    SELECT state.id, turn.id, coalesce((array_agg(next.id ORDER BY start) FILTER (WHERE next.id IS NOT NULL))[1],
                                       turn.to_arc)
    FROM state
    JOIN turn ON turn.from_arc = state.arc_id
    CROSS JOIN generate_series(1, cardinality(state.arcs)) start
    LEFT JOIN state next ON next.arcs = state.arcs[start:] || turn.to_arc
    LEFT JOIN restriction ON restriction.arcs = state.arcs[start:] || turn.to_arc
    GROUP BY state.id, turn.id
    HAVING count(restriction.arcs) = 0;
$$;

-- Arcs are loaded as connected, so only the few on islands are written again.
CREATE OR REPLACE FUNCTION _mark_islands() RETURNS void
LANGUAGE sql VOLATILE SET search_path FROM CURRENT AS $$
    WITH member AS MATERIALIZED (
        SELECT component, coalesce(state.arc_id, node) AS arc_id
        FROM pgr_strongComponents(
            'SELECT turn_id AS id, from_state AS source, to_state AS target, 1::float8 AS cost FROM transition')
        LEFT JOIN state ON state.id = node
    ), size AS (
        SELECT component, count(*) AS states, max(count(*)) OVER () AS largest FROM member GROUP BY component
    )
    UPDATE arc SET connected = false
    WHERE NOT EXISTS (
        SELECT FROM member JOIN size USING (component)
        WHERE member.arc_id = arc.id AND states >= least(largest, 1000)
    ) AND EXISTS (SELECT FROM member);
$$;
