-- The line graph: turns and their features, from arcs, barriers and restrictions.

-- An arc's length counts under exactly one of the paper's three road types.
CREATE OR REPLACE FUNCTION _metres_on(road_type text, road_class text, length_m float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN road_type = CASE
    WHEN road_class IN ('motorway', 'motorway_link', 'trunk', 'trunk_link') THEN 'motorway'
    WHEN road_class IN ('primary', 'primary_link', 'secondary', 'secondary_link', 'tertiary', 'tertiary_link')
        THEN 'rural'
    ELSE 'other_road' END THEN length_m ELSE 0 END;

-- Degrees from one compass heading to another, in [-180, 180); right is positive.
CREATE OR REPLACE FUNCTION _angle(before real, after real) RETURNS real
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN after - before + CASE WHEN after - before >= 180 THEN -360 WHEN after - before < -180 THEN 360 ELSE 0 END;

-- A turn between two arcs that were there before keeps its id.
CREATE OR REPLACE FUNCTION _build_turns() RETURNS void
LANGUAGE sql VOLATILE SET search_path FROM CURRENT AS $$
    WITH old AS (
        DELETE FROM turn RETURNING id, from_arc, to_arc
    ), exits AS (
        SELECT source AS vertex_id, count(*) AS arcs FROM arc GROUP BY source
    ), leaving AS MATERIALIZED (
        -- What all turns from one arc share, worked out once.
        SELECT arc.id, arc.target, arc.twin, arc.end_heading, arc.roundabout, arc.restricted, arc.bridge,
               arc.tunnel, arc.duration_s, arc.length_m, arc.traffic_obstacles, arc.traffic_signals,
               _metres_on('motorway', arc.road_class, arc.length_m) AS motorway,
               _metres_on('rural', arc.road_class, arc.length_m) AS rural,
               _metres_on('other_road', arc.road_class, arc.length_m) AS other_road,
               exits.arcs - (arc.twin IS NOT NULL)::int > 1 AS has_choice,
               coalesce(barrier.blocked, false) AS blocked, coalesce(barrier.restricted, false) AS gated
        FROM arc
        JOIN exits ON exits.vertex_id = arc.target
        LEFT JOIN vertex barrier ON barrier.id = arc.target AND (barrier.blocked OR barrier.restricted)
    )
    INSERT INTO turn (id, from_arc, to_arc, angle, duration, distance, motorway, rural, other_road, left_turn,
                      right_turn, u_turn, traffic_obstacle, traffic_signal, bridge, tunnel, enters_restricted)
    SELECT coalesce(old.id, nextval('turn_ids')), a.id, b.id, CASE WHEN back THEN 180 ELSE angle END,
           a.duration_s, a.length_m, a.motorway, a.rural, a.other_road,
           (chosen AND angle < -45)::int, (chosen AND angle > 45)::int, back::int,
           a.traffic_obstacles, a.traffic_signals,
           (b.bridge AND NOT a.bridge)::int, (b.tunnel AND NOT a.tunnel)::int,
           NOT back AND (a.gated OR b.restricted AND NOT a.restricted)
    FROM leaving a
    JOIN arc b ON b.source = a.target
    LEFT JOIN old ON (old.from_arc, old.to_arc) = (a.id, b.id),
    LATERAL (SELECT b.id IS NOT DISTINCT FROM a.twin, coalesce(_angle(a.end_heading, b.start_heading), 0))
        AS move (back, angle),
    LATERAL (SELECT a.has_choice AND NOT back AND NOT (a.roundabout AND b.roundabout)) AS choice (chosen)
    WHERE (back OR NOT a.blocked)
      AND NOT EXISTS (SELECT FROM restriction WHERE cardinality(arcs) = 2 AND (arcs[1], arcs[2]) = (a.id, b.id))
    ORDER BY a.id, b.id;
$$;
