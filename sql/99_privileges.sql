-- Rights follow from rules, so whatever is new and fits none stays the owner's. docs/privacy.md explains them.

REVOKE ALL ON SCHEMA prefdb FROM PUBLIC;
REVOKE ALL ON ALL ROUTINES IN SCHEMA prefdb FROM PUBLIC, prefdb_router, prefdb_analyst, prefdb_loader;
REVOKE ALL ON ALL TABLES IN SCHEMA prefdb FROM PUBLIC, prefdb_router, prefdb_analyst, prefdb_loader;
GRANT USAGE ON SCHEMA prefdb TO prefdb_router;
GRANT USAGE, UPDATE ON ALL SEQUENCES IN SCHEMA prefdb TO prefdb_loader;

DO $$ BEGIN
    EXECUTE (SELECT format('GRANT USAGE ON SCHEMA %s TO prefdb_router', string_agg(DISTINCT extnamespace::regnamespace::text, ', '))
             FROM pg_extension WHERE extname IN ('postgis', 'pgrouting'));
END $$;

DO $$
DECLARE
    -- These say nothing of any one person.
    fleet constant name[] := '{map, vertex, arc, turn, restriction, state, state_exit, feature, closure, weather, speed,
                               arc_speed, preference, class_pace, terrain_area, terrain_class, terrain_tile}';
    -- These views read personal data, and show only what a crowd of drivers stands behind.
    summaries constant regclass[] := '{model_history, training_curve, scorecard, cluster_profile, cluster_weight, road_usage,
                                       road_cost, road_preference, preference_by_context, trips_by_month, map_disagreement}';
    -- Kernels trust the arrays, and a graph is its builder's.
    closed constant name[] := '{bundle_chunk, cch_graph, alembic_version}';
    -- An expression runs as the owner.
    unwritable constant name[] := closed || '{feature, driver_grant}'::name[];
    relation record;
BEGIN
    FOR relation IN
        WITH RECURSIVE reads (id, source) AS (
            SELECT oid, oid FROM pg_class WHERE relnamespace = 'prefdb'::regnamespace AND relkind IN ('r', 'p', 'v', 'm')
            UNION
            SELECT id, refobjid FROM reads JOIN pg_rewrite rule ON ev_class = source
            JOIN pg_depend ON (classid, objid, refclassid) = ('pg_rewrite'::regclass, rule.oid, 'pg_class'::regclass)
        )
        -- A view is as private as the tables under it. Its functions run as the reader, so they have their own rules.
        SELECT id::regclass AS name,
               CASE WHEN bool_or(relname = ANY(closed)) THEN NULL
                    WHEN bool_and(relname = ANY(fleet) OR relkind = 'v') OR id::regclass = ANY(summaries) THEN 'prefdb_router'
                    ELSE 'prefdb_analyst' END AS reader,
               bool_and(relkind IN ('r', 'p') AND relname <> ALL(unwritable)) AS writable
        FROM reads JOIN pg_class ON pg_class.oid = source GROUP BY id
    LOOP
        CONTINUE WHEN relation.reader IS NULL;
        EXECUTE format('GRANT SELECT ON %s TO %I', relation.name, relation.reader);
        IF relation.writable THEN
            EXECUTE format('GRANT INSERT, UPDATE, DELETE ON %s TO prefdb_loader', relation.name);
        END IF;
    END LOOP;
END
$$;

DO $$
DECLARE
    for_routers constant text := '^(_answer_requests|_cch_dijkstra(_cost)?|match_track|road_tiles|(explain_)?terrain_(route.*|cost_surface))$';
    for_analysts constant text := '^(cch_(drop|grant)|_(own|new|fill)_graph)$';
    -- What the commands call. These read or write the stored arrays, so they run as the owner.
    steps constant text := '^_(build_(hierarchy|features|speed_map)|refresh_feature_means|cut_tracks'
        '|learn_(pace|places)|training_.*|find_dislikes|score_trips|prepare_model|simulate_routes|route_batch'
        '|drop_cache|analyze|terrain_(raster|function|survey|surface|drop_files))$';
    routine record;
BEGIN
    FOR routine IN
        SELECT pg_proc.oid::regprocedure AS signature, proname ~ steps AS is_step,
               CASE WHEN proname ~ steps THEN 'prefdb_loader'
                    WHEN prorettype = 'trigger'::regtype OR prokind = 'p' THEN NULL
                    -- It can do nothing that its caller could not.
                    WHEN NOT prosecdef AND lanname IN ('sql', 'plpgsql') THEN 'prefdb_router'
                    WHEN proname ~ for_routers OR strpos(prosrc, 'DECLARE who text := _visible(driver);') > 0
                        THEN 'prefdb_router'
                    WHEN proname ~ for_analysts THEN 'prefdb_analyst'
                    WHEN proname ^@ '_' THEN NULL
                    WHEN provolatile = 'v' THEN 'prefdb_loader'
                    ELSE 'prefdb_analyst' END AS caller
        FROM pg_proc JOIN pg_language ON pg_language.oid = prolang WHERE pronamespace = 'prefdb'::regnamespace
    LOOP
        IF routine.is_step THEN
            EXECUTE format('ALTER ROUTINE %s SECURITY DEFINER SET search_path FROM CURRENT', routine.signature);
        END IF;
        IF routine.caller IS NOT NULL THEN
            EXECUTE format('GRANT EXECUTE ON ROUTINE %s TO %I', routine.signature, routine.caller);
        END IF;
    END LOOP;
END
$$;
