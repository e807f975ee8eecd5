-- Roads, hours and places. Fleet-level: a row needs a crowd of drivers behind it. Each view is a security barrier,
-- or a function in a reader's WHERE clause could see the rows that it leaves out.

CREATE OR REPLACE VIEW road_usage WITH (security_barrier) AS
SELECT arc_id, name, road_class, length_m, trips, drivers, geom
FROM (SELECT arc_id, sum(trips)::bigint AS trips, count(*) AS drivers
      FROM (SELECT arc_id, count(*) AS trips FROM (SELECT person, unnest(arcs) AS arc_id FROM _driven) step
            GROUP BY arc_id, person) own
      GROUP BY arc_id HAVING count(*) >= (SELECT drivers FROM _crowd)) used
JOIN arc ON arc.id = arc_id;
CALL _describe('road_usage', 'Traffic on each arc that at least 3 drivers have driven.',
    'arc_id', 'The arc.', 'name', 'The road''s name.', 'road_class', 'Its class.', 'length_m', 'Its length.',
    'trips', 'How often matched trips drove it.', 'drivers', 'By how many drivers.', 'geom', 'Its line.');

-- A shunned road may have no drivers at all, so for it the crowd is the one that passes it by. Nothing is left
-- out here, only masked, so this needs no barrier, which would keep a tile from using the spatial index.
CREATE OR REPLACE VIEW road_cost AS
SELECT arc.id AS arc_id, name, road_class, length_m, multiplier, seconds AS duration_s,
       3.6 * length_m / nullif(seconds, 0) AS speed_kmh, multiplier * seconds AS felt_s, trips, drivers, arc.geom
FROM arc
LEFT JOIN _traffic ON _traffic.arc_id = arc.id
LEFT JOIN (SELECT arc_id, multiplier AS learned, pace FROM arc_factor
           WHERE model_id = (SELECT model_id FROM _published)) factor ON factor.arc_id = arc.id
LEFT JOIN (SELECT road_class, avg(pace) AS usual_pace FROM class_pace JOIN _published USING (model_id), unnest(day) pace
           GROUP BY road_class) class USING (road_class)
LEFT JOIN arc_speed ON arc_speed.arc_id = arc.id,
LATERAL (SELECT
    CASE WHEN drivers > 0 OR learned > 1 AND EXISTS (SELECT FROM _busy_vertex WHERE vertex_id IN (source, target))
         THEN coalesce(learned, 1) ELSE 1 END::float8,
    CASE WHEN speed_id IS NULL THEN duration_s * coalesce(usual_pace, 1) * CASE WHEN drivers > 0 THEN coalesce(pace, 1) ELSE 1 END
         ELSE (SELECT avg(3.6 * length_m / kmh) FROM speed, unnest(speed_kmh) kmh WHERE speed.id = speed_id) END
) shown (multiplier, seconds);
CALL _describe('road_cost', 'What the published model makes of each arc. What fewer than 3 drivers taught it is left out.',
    'arc_id', 'The arc.', 'name', 'The road''s name.', 'road_class', 'Its class.', 'length_m', 'Its length.',
    'multiplier', 'Scales its cost: under 1 is favoured, over 1 shunned.',
    'duration_s', 'Seconds to drive it, as a mean over the day.', 'speed_kmh', 'The same as a speed.',
    'felt_s', 'Those seconds times the multiplier.',
    'trips', 'How often the latest 50,000 trips drove it, when the model was published; NULL under 3 drivers.',
    'drivers', 'By how many drivers.', 'geom', 'Its line.');

CREATE OR REPLACE VIEW road_preference AS
SELECT arc_id, name, road_class, length_m, CASE WHEN multiplier < 1 THEN 'favoured' ELSE 'shunned' END AS verdict,
       multiplier, felt_s - duration_s AS extra_s, trips, drivers, geom
FROM road_cost WHERE multiplier NOT BETWEEN 0.95 AND 1.05;
CALL _describe('road_preference', 'The arcs that the fleet favours or shuns by over 5%, beyond what their features explain.',
    'arc_id', 'The arc.', 'name', 'The road''s name.', 'road_class', 'Its class.', 'length_m', 'Its length.',
    'verdict', 'favoured or shunned.', 'multiplier', 'Scales its cost.',
    'extra_s', 'How many seconds longer it feels than it takes; negative if favoured.',
    'trips', 'As in road_cost.', 'drivers', 'As in road_cost.', 'geom', 'Its line.');

CREATE OR REPLACE VIEW preference_by_context WITH (security_barrier) AS
SELECT hour, weather, cluster, coalesce(name, 'whole fleet') AS cluster_name, trips, share, drivers, speed_kmh,
       motorway_share, minor_road_share, signals_per_km
FROM (
    SELECT hour, weather, cluster, count(*) AS trips,
           count(*) / sum(count(*)) OVER (PARTITION BY hour, weather)::float8 AS share, count(DISTINCT person) AS drivers,
           3.6 * sum(length_m) FILTER (WHERE duration_s > 0) / nullif(sum(duration_s), 0) AS speed_kmh,
           sum(motorway_m) / sum(metres) AS motorway_share, sum(minor_m) / sum(metres) AS minor_road_share,
           1000 * sum(signals) / sum(metres) AS signals_per_km
    FROM (SELECT date_part('hour', local_time)::int AS hour, cluster, person, length_m, duration_s, roads.*,
                 coalesce(weather, (SELECT weather FROM _weather_at(started_at)), 'unknown') AS weather
          FROM cluster_assignment JOIN _published USING (model_id) JOIN _trip ON id = trip_id
          JOIN _trip_roads roads USING (trip_id) WHERE started_at IS NOT NULL) trips
    GROUP BY hour, weather, cluster
) cell LEFT JOIN _cluster USING (cluster)
WHERE drivers >= (SELECT drivers FROM _crowd);
CALL _describe('preference_by_context', 'Training trips by hour, weather and cluster, where they have at least 3 drivers.',
    'hour', 'The local hour of departure, from 0.', 'weather', 'clear, rain, snow, fog or unknown.',
    'cluster', 'The cluster that best explains them; 0 in a model that has none.', 'cluster_name', 'What sets it apart.',
    'trips', 'How many.', 'share', 'Their share of the trips in this hour and weather.', 'drivers', 'By how many drivers.',
    'speed_kmh', 'Their mean speed.', 'motorway_share', 'The share of their distance on motorways and trunk roads.',
    'minor_road_share', 'The share below tertiary roads.', 'signals_per_km', 'The traffic signals that they pass.');

CREATE OR REPLACE VIEW trips_by_month WITH (security_barrier) AS
SELECT date_trunc('month', local_time)::date AS month, status, count(*) AS trips, count(DISTINCT driver) AS drivers
FROM _trip GROUP BY 1, 2;
CALL _describe('trips_by_month', 'How many trips there are, and why some are not learned from.',
    'month', 'Its first day, in local time; NULL for trips with no time.', 'status', 'As in trip.',
    'trips', 'How many.', 'drivers', 'By how many named drivers.');

CREATE OR REPLACE VIEW map_disagreement WITH (security_barrier) AS
WITH scale AS MATERIALIZED (
    -- 50 m in degrees of longitude, and so a little more from north to south.
    SELECT 50 / 111195.0 / cos(radians(ST_Y(ST_Centroid(bounds)))) AS near, bounds FROM map
), stray AS MATERIALIZED (
    SELECT trip.id, coalesce(trip.driver, '') AS person, status, point.geom
    FROM scale, trip JOIN track ON track.id = track_id, ST_DumpPoints(geom(track)) point
    WHERE matched_share < 1 AND point.path[1] BETWEEN first_fix AND last_fix AND point.geom && bounds
      AND ST_DWithin(point.geom, trip.geom, near) IS NOT TRUE
), sign AS (
    SELECT id, person, CASE WHEN on_road THEN 'no_way_through' ELSE 'missing_road' END AS kind, geom
    FROM stray, scale, LATERAL (SELECT EXISTS (SELECT FROM arc WHERE ST_DWithin(arc.geom, stray.geom, near)) OFFSET 0) road (on_road)
    WHERE status = 'matched' OR NOT on_road
    UNION ALL
    -- An unmatched trip keeps its longest unbroken match, which ends where the map stopped it.
    SELECT id, person, 'no_way_through', matched
    FROM scale, _trip, LATERAL (VALUES (ST_StartPoint(geom), origin), (ST_EndPoint(geom), destination)) ends (matched, fix)
    WHERE status = 'unmatched' AND NOT ST_DWithin(matched, fix, 2 * near)
    UNION ALL
    SELECT id, person, 'restricted_road', (SELECT ST_LineInterpolatePoint(geom, 0.5) FROM arc WHERE id = arc_id)
    FROM (SELECT id, person, arcs, unnest(arcs) AS arc_id FROM _driven) step
    WHERE arc_id IN (SELECT id FROM arc WHERE restricted)
      AND NOT EXISTS (SELECT FROM arc WHERE id IN (arcs[1], arcs[cardinality(arcs)]) AND restricted)
), place AS (
    SELECT kind, ST_Force2D(ST_SnapToGrid(geom, 2 * near)) AS geom, count(DISTINCT id) AS trips,
           count(DISTINCT person) AS drivers
    FROM sign, scale GROUP BY 1, 2
)
SELECT kind, trips, drivers, name AS nearest_road, osm_way_id, ST_X(place.geom) AS lon, ST_Y(place.geom) AS lat,
       place.geom::geometry(Point, 4326)
FROM place LEFT JOIN LATERAL (SELECT name, osm_way_id FROM arc ORDER BY arc.geom <-> place.geom LIMIT 1) road ON true
WHERE drivers >= (SELECT drivers FROM _crowd);
CALL _describe('map_disagreement', 'Places, about 100 m across, where the trips of at least 3 drivers contradict the map.',
    'kind', 'missing_road: fixes far from any road. no_way_through: a road that no legal route follows, as with a wrong '
            'one-way or turn ban. restricted_road: through traffic on a private road.',
    'trips', 'The trips that show it.', 'drivers', 'By how many drivers.', 'nearest_road', 'The name of the nearest road.',
    'osm_way_id', 'Its OpenStreetMap way.', 'lon', 'The longitude.', 'lat', 'The latitude.', 'geom', 'The same as a point.');
