-- Attaching a speed map, perhaps made for another version of the map, by the paper's four steps (C.3).

-- Metres from the points of one line to another: the farthest, and the mean, which is Froehlich and Krumm's
-- measure of similarity.
CREATE OR REPLACE FUNCTION _line_distance(line geometry, other geometry) RETURNS TABLE (farthest float8, mean float8)
LANGUAGE sql IMMUTABLE
BEGIN ATOMIC
    SELECT max(metres), avg(metres)
    FROM (SELECT 111195 * cos(radians(ST_YMin(line))) AS east OFFSET 0) scale,
         LATERAL (SELECT ST_Scale(other, east, 111195) AS flat OFFSET 0) target,
         ST_DumpPoints(ST_Segmentize(ST_Scale(line, east, 111195), 25)) point,
         LATERAL (SELECT ST_Distance(point.geom, flat) AS metres OFFSET 0) gap;
END;

-- Whether a road of the speed map holds speeds for the direction in which an arc runs.
CREATE OR REPLACE FUNCTION _same_direction(arc_geom geometry, line geometry, direction smallint) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN direction = 0 OR ST_GeometryType(line) <> 'ST_LineString' THEN true ELSE
    direction * (ST_LineLocatePoint(line, ST_LineInterpolatePoint(arc_geom, 0.8))
                 - ST_LineLocatePoint(line, ST_LineInterpolatePoint(arc_geom, 0.2))) > 0
END;

CREATE OR REPLACE FUNCTION _attach_speeds() RETURNS void
LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
DECLARE
    buffer_m constant float8 := 50;
    reach constant float8 := buffer_m / 111195
        / (SELECT cos(radians(least(greatest(abs(ST_YMin(bounds)), abs(ST_YMax(bounds))), 89))) FROM map);
BEGIN
    DELETE FROM arc_speed;
    IF EXISTS (SELECT FROM speed) THEN
        INSERT INTO arc_speed
        SELECT DISTINCT ON (arc.id) arc.id, speed.id, 'id'
        FROM arc JOIN speed USING (osm_way_id)
        WHERE direction IN (0, CASE WHEN forward THEN 1 ELSE -1 END)
        ORDER BY arc.id, ST_LineInterpolatePoint(arc.geom, 0.5) <-> speed.geom, direction = 0, speed.id DESC;

        -- The arc's buffer holds the road, or else the road's holds the arc. Unlike in the paper, a road
        -- that is clearly nearer wins whichever holds which, or a short side street would speak for a long road.
        INSERT INTO arc_speed
        SELECT DISTINCT ON (arc.id) arc.id, speed.id,
               CASE WHEN inward.farthest <= buffer_m THEN 'spatial' ELSE 'reverse_spatial' END
        FROM arc
        JOIN speed ON ST_DWithin(speed.geom, arc.geom, reach) AND _same_direction(arc.geom, speed.geom, direction),
        _line_distance(speed.geom, arc.geom) inward, _line_distance(arc.geom, speed.geom) outward
        WHERE NOT EXISTS (SELECT FROM arc_speed WHERE arc_id = arc.id) AND NOT arc.ferry
          AND least(inward.farthest, outward.farthest) <= buffer_m
        ORDER BY arc.id, round(least(inward.mean, outward.mean) / 5), inward.farthest > buffer_m,
                 outward.mean, direction = 0, speed.id DESC;

        -- Only from a road of the same class: a lane does not get the speed of the motorway it leads to.
        INSERT INTO arc_speed
        SELECT DISTINCT ON (arc.id) arc.id, known.speed_id, 'neighbour'
        FROM turn
        CROSS JOIN LATERAL (VALUES (from_arc, to_arc), (to_arc, from_arc)) pair (bare, covered)
        JOIN arc_speed known ON known.arc_id = covered
        JOIN arc ON arc.id = bare
        JOIN arc neighbour ON neighbour.id = covered AND neighbour.road_class = arc.road_class
        WHERE NOT EXISTS (SELECT FROM arc_speed WHERE arc_id = arc.id)
        ORDER BY arc.id, abs(angle), known.speed_id;
    END IF;
    PERFORM _build_speed_map();
END
$$;
