-- Models, their scores and their clusters. Fleet-level: no driver, trip or place.

CREATE OR REPLACE VIEW model_history AS
SELECT id AS model_id, area, published, created_at, coalesce(scores->>'trips', scores->>'tracks')::int AS trips,
       (scores->>'drivers')::int AS drivers, (scores->>'clusters')::int AS clusters,
       (scores->>'roads_learned')::int AS roads_learned, (scores->>'simulated')::boolean AS simulated,
       (SELECT min(value::float8) FROM jsonb_each_text(scores->'validation')) AS best_validation_distance,
       (scores->'validation'->>'fastest')::float8 AS fastest_validation_distance
FROM model WHERE NOT draft;
CALL _describe('model_history', 'Every stored model.',
    'model_id', 'The model.', 'area', 'Its terrain area; NULL for the roads.', 'published', 'Whether routing uses it.',
    'created_at', 'When training began.', 'trips', 'The trips or tracks that it learned from.',
    'drivers', 'The drivers that it knows.', 'clusters', 'Its clusters, beside the fleet''s preference.',
    'roads_learned', 'The arcs that have a multiplier.', 'simulated', 'Whether its trips were simulated.',
    'best_validation_distance', 'The lowest Jaccard distance of the variants that training tried.',
    'fastest_validation_distance', 'That of the fastest route on the same validation trips.');

CREATE OR REPLACE VIEW training_curve AS
SELECT id AS model_id, position::int, (entry->>'step')::int AS step, (entry->>'loss')::float8 AS loss,
       (entry->>'jaccard_distance')::float8 AS jaccard_distance
FROM model, jsonb_array_elements(scores->'history') WITH ORDINALITY history (entry, position) WHERE NOT draft;
CALL _describe('training_curve', 'How each model''s training went.',
    'model_id', 'The model.', 'position', 'The order of the measurements, from 1.',
    'step', 'The optimization step or round; each stage of training counts anew.', 'loss', 'The loss, where there is one.',
    'jaccard_distance', 'Between the driven and the found routes of training trips.');

CREATE OR REPLACE VIEW scorecard AS
SELECT method, (measures->>'jaccard_distance')::float8 AS jaccard_distance,
       (measures#>>'{ci95,jaccard_distance,0}')::float8 AS jaccard_low,
       (measures#>>'{ci95,jaccard_distance,1}')::float8 AS jaccard_high, (measures->>'f1')::float8 AS f1,
       (measures->>'exact')::float8 AS exact, (measures->>'fix_coverage')::float8 AS fix_coverage,
       (scores->>'trips')::int AS trips, created_at AS evaluated_at
FROM (SELECT * FROM experiment WHERE kind = 'evaluate' ORDER BY id DESC LIMIT 1) latest,
     jsonb_each(scores->'methods') scored (method, measures)
ORDER BY array_position('{shortest, fastest, markov, paper, fleet, personal}', method);
CALL _describe('scorecard', 'The latest result of prefdb evaluate, a row for each method.',
    'method', 'shortest, fastest, markov, paper, fleet or personal.',
    'jaccard_distance', 'Between the predicted and the driven turns: 0 is the same route, 1 shares nothing.',
    'jaccard_low', 'The low end of its 95% confidence interval.', 'jaccard_high', 'The high end.',
    'f1', 'The F1 score of the predicted turns.', 'exact', 'The share of trips predicted exactly.',
    'fix_coverage', 'The share of GPS fixes within 25 m of the predicted route.',
    'trips', 'The test trips.', 'evaluated_at', 'When it ran.');

-- Each weight as a share of the cost of an average stretch of this map, and in seconds of driving: in units of
-- all that an average second costs. U-turns are a third of a map's turns and nearly none of a route's, so they
-- have no share.
CREATE OR REPLACE VIEW _weight AS
WITH wording (feature, unit_of, minds, likes) AS (VALUES
    ('duration', 'a minute', 'saves time', 'minds time less'),
    ('distance', 'a km', 'keeps it short', 'goes the long way'),
    ('motorway', 'a km of motorway', 'avoids motorways', 'likes motorways'),
    ('rural', 'a km of main road', 'avoids main roads', 'likes main roads'),
    ('other_road', 'a km of minor road', 'avoids minor roads', 'takes minor roads'),
    ('left_turn', 'a left turn', 'avoids left turns', 'turns left freely'),
    ('right_turn', 'a right turn', 'avoids right turns', 'turns right freely'),
    ('u_turn', 'a U-turn', NULL, NULL),
    ('traffic_obstacle', 'an obstacle', 'avoids obstacles', 'accepts obstacles'),
    ('traffic_signal', 'a traffic signal', 'avoids signals', 'accepts signals'),
    ('bridge', 'a bridge', 'avoids bridges', 'accepts bridges'),
    ('tunnel', 'a tunnel', 'avoids tunnels', 'accepts tunnels')
), weighed AS (
    SELECT cluster, feature, unit, position, weight,
           coalesce(unit_of, CASE unit WHEN 'm' THEN 'a km of ' WHEN 's' THEN 'a minute of ' WHEN 'count' THEN 'one '
                                       ELSE '1 ' || unit || ' of ' END || feature) AS unit_of,
           coalesce(minds, 'avoids ' || feature) AS minds, coalesce(likes, 'accepts ' || feature) AS likes,
           weight * CASE unit WHEN 'm' THEN 1000 WHEN 's' THEN 60 ELSE 1 END
               * max(mean) FILTER (WHERE feature = 'duration') OVER own
               / nullif(sum(weight * mean) FILTER (WHERE scope = 'arc') OVER own, 0) AS worth_s,
           CASE WHEN feature <> 'u_turn'
                THEN weight * mean / nullif(sum(weight * mean) FILTER (WHERE feature <> 'u_turn') OVER own, 0) END AS share
    FROM preference JOIN _published USING (model_id) JOIN feature ON feature.name = preference.feature
    LEFT JOIN wording USING (feature)
    WINDOW own AS (PARTITION BY cluster)
)
SELECT *, max(share) FILTER (WHERE cluster = 0) OVER (PARTITION BY feature) AS fleet_share FROM weighed;

-- A cluster is named for the two features whose share of its cost differs most from the fleet's, those that it minds
-- more coming first. Square roots let a rare feature, such as signals, stand out.
CREATE OR REPLACE VIEW _cluster AS
SELECT cluster, CASE WHEN count(*) OVER (PARTITION BY name) > 1 THEN format('%s (%s)', name, cluster) ELSE name END AS name
FROM (
    SELECT cluster, CASE cluster WHEN 0 THEN 'whole fleet' ELSE coalesce(array_to_string(
               (array_agg(CASE WHEN share > fleet_share THEN minds ELSE likes END
                          ORDER BY share > fleet_share DESC, abs(sqrt(share) - sqrt(fleet_share)) DESC, position)
                FILTER (WHERE abs(sqrt(share) - sqrt(fleet_share)) >= 0.05))[:2], ', '), 'like the fleet') END AS name
    FROM _weight GROUP BY cluster) named;

CREATE OR REPLACE VIEW cluster_weight AS
SELECT cluster, name AS cluster_name, feature, unit, weight, unit_of AS amount, worth_s,
       CASE feature WHEN 'duration' THEN 'time itself is ' || round(worth_s / 0.6) || '% of what driving on costs'
            ELSE unit_of || ' is worth ' || round(worth_s::numeric, (worth_s < 9.95)::int) || ' s' END AS in_words,
       share, fleet_share
FROM _weight JOIN _cluster USING (cluster) ORDER BY cluster, position;
CALL _describe('cluster_weight', 'The published model''s weights in human terms.',
    'cluster', 'The cluster; 0 is the whole fleet.', 'cluster_name', 'What sets it apart.', 'feature', 'The feature.',
    'unit', 'Its raw unit.', 'weight', 'The cost of one raw unit.', 'amount', 'An everyday amount, such as a left turn.',
    'worth_s', 'The seconds of ordinary driving that cost as much as that amount.', 'in_words', 'The same as a phrase.',
    'share', 'Its share of the cost of an average stretch of this map; NULL for U-turns.',
    'fleet_share', 'That share for the whole fleet.');

CREATE OR REPLACE VIEW cluster_profile AS
WITH size AS (
    SELECT CASE grouping(cluster) WHEN 1 THEN 0 ELSE cluster END AS cluster, count(*) AS trips,
           count(DISTINCT driver) AS drivers, max(count(*)) OVER () AS all_trips
    FROM cluster_assignment JOIN _published USING (model_id) JOIN trip ON id = trip_id
    GROUP BY ROLLUP (cluster) HAVING grouping(cluster) = 1 OR cluster > 0
)
SELECT cluster, name, coalesce(trips, 0) AS trips, coalesce(trips::float8 / nullif(all_trips, 0), 0) AS share,
       coalesce(drivers, 0) AS drivers,
       (SELECT array_to_string((array_agg(in_words ORDER BY share DESC NULLS LAST))[:3], '; ')
        FROM cluster_weight WHERE cluster = _cluster.cluster AND feature <> 'duration' AND share > 0) AS in_words
FROM _cluster LEFT JOIN size USING (cluster) ORDER BY cluster;
CALL _describe('cluster_profile', 'The published model''s preferences. One with no clusters has only the fleet''s.',
    'cluster', 'Its number, as the argument preference takes it; 0 is the whole fleet.',
    'name', 'What sets it apart from the fleet.', 'trips', 'The training trips that it explains best.',
    'share', 'Their share of all training trips.', 'drivers', 'The drivers of those trips.',
    'in_words', 'What it minds most, beside time.');
