-- Drivers and trips: personal data, for analysts only.

CREATE OR REPLACE VIEW driver_profile AS
WITH member AS (
    SELECT DISTINCT ON (driver) driver, cluster, count(*) / n AS share, n
    FROM (SELECT driver, cluster, (count(*) OVER (PARTITION BY driver))::float8 AS n
          FROM cluster_assignment JOIN _published USING (model_id) JOIN trip ON id = trip_id) assigned
    GROUP BY driver, cluster, n ORDER BY driver, count(*) DESC, cluster
), habits AS (
    SELECT driver, count(*) AS trips, sum(length_m) / 1000 AS distance_km, min(started_at) AS first_trip_at,
           max(started_at) AS last_trip_at,
           3.6 * sum(length_m) FILTER (WHERE duration_s > 0) / nullif(sum(duration_s), 0) AS speed_kmh,
           sum(motorway_m) / sum(metres) AS motorway_share, sum(minor_m) / sum(metres) AS minor_road_share,
           1000 * sum(signals) / sum(metres) AS signals_per_km
    FROM _trip JOIN _trip_roads ON trip_id = id WHERE status = 'matched' AND driver IS NOT NULL GROUP BY driver
)
SELECT driver, trips, distance_km, first_trip_at, last_trip_at, cluster, name AS cluster_name, share AS cluster_share,
       confidence, CASE WHEN confidence >= 0.75 THEN 'high' WHEN confidence >= 0.5 THEN 'medium' ELSE 'low' END AS certainty,
       speed_kmh, motorway_share, minor_road_share, signals_per_km, coalesce(arcs, 0) AS avoided_arcs
FROM habits LEFT JOIN member USING (driver) LEFT JOIN _cluster USING (cluster)
LEFT JOIN (SELECT driver, count(*) AS arcs FROM driver_factor JOIN _published USING (model_id) GROUP BY driver) own USING (driver),
-- Wilson's lower bound, with z = 1.96.
LATERAL (SELECT (share + 1.9208 / n - 1.96 * sqrt(share * (1 - share) / n + 0.9604 / n ^ 2)) / (1 + 3.8416 / n)) wilson (confidence);
CALL _describe('driver_profile', 'How each driver drives, and how sure that is. Personal data.',
    'driver', 'The driver.', 'trips', 'Their matched trips.', 'distance_km', 'The length of those.',
    'first_trip_at', 'When the first began.', 'last_trip_at', 'When the last began.',
    'cluster', 'The cluster that explains most of their trips; 0 in a model that has none, NULL if it has not met them.',
    'cluster_name', 'What sets it apart.', 'cluster_share', 'The share of their training trips in it.',
    'confidence', 'The low end of that share''s 95% confidence interval, which rises with more trips.',
    'certainty', 'The same in a word: high from 0.75, medium from 0.5, else low.', 'speed_kmh', 'Their mean speed.',
    'motorway_share', 'The share of their distance on motorways and trunk roads.',
    'minor_road_share', 'The share below tertiary roads.', 'signals_per_km', 'The traffic signals that they pass.',
    'avoided_arcs', 'The arcs that they alone keep avoiding.');

-- Routes are found as they are read, ten times quicker in batches than one by one. A batch is one driver's day, so
-- that a condition on either saves the others' time.
CREATE OR REPLACE VIEW trip_detour AS
SELECT trip.id AS trip_id, batch.driver, day, started_at, length_m AS distance_m, trip.duration_s, predicted_m, predicted_s,
       fastest_m, fastest_s, length_m - predicted_m AS over_predicted_m, length_m - fastest_m AS over_fastest_m,
       length_m / nullif(predicted_m, 0) AS predicted_ratio, length_m / nullif(fastest_m, 0) AS fastest_ratio,
       preference_used, trip.geom, predicted_geom, fastest_geom
FROM (SELECT driver, local_time::date AS day,
             ROW(array_agg(id), array_agg(driver), array_agg(ST_StartPoint(geom)), array_agg(ST_EndPoint(geom)),
                 array_agg(depart_at), array_agg(weather))::_requests AS asked
      FROM _trip WHERE status = 'matched' GROUP BY 1, 2) batch,
LATERAL (SELECT id, predicted.distance_m, predicted.duration_s, predicted.preference_used, predicted.geom,
                fastest.distance_m, fastest.duration_s, fastest.geom
         FROM _answer_requests(asked, NULL, NULL) predicted JOIN _answer_requests(asked, 'fastest', NULL) fastest USING (id)
         OFFSET 0) found (id, predicted_m, predicted_s, preference_used, predicted_geom, fastest_m, fastest_s, fastest_geom)
JOIN trip USING (id);
CALL _describe('trip_detour', 'Each matched trip beside the predicted and the fastest route between its ends. Personal data. A filter on driver or day is quick.',
    'trip_id', 'The trip.', 'driver', 'Who drove it.', 'day', 'The local date on which it began.',
    'started_at', 'When it began.', 'distance_m', 'Metres driven.',
    'duration_s', 'Seconds taken.', 'predicted_m', 'Metres of personal_route for this driver and time.',
    'predicted_s', 'Its seconds.', 'fastest_m', 'Metres of the fastest route by the map''s speeds.',
    'fastest_s', 'Its seconds, by the learned speeds.', 'over_predicted_m', 'Metres driven beyond the predicted route''s.',
    'over_fastest_m', 'Metres driven beyond the fastest route''s.', 'predicted_ratio', 'Metres driven over predicted_m.',
    'fastest_ratio', 'Metres driven over fastest_m.', 'preference_used', 'The preference behind the prediction.',
    'geom', 'The driven route.', 'predicted_geom', 'The predicted route.', 'fastest_geom', 'The fastest route.');
