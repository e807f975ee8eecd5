-- Removing a person's data.

CREATE OR REPLACE FUNCTION forget_driver(driver text) RETURNS TABLE (removed_from text, rows bigint)
LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    holder record;
    changed oid[] := '{}';
BEGIN
    IF driver IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'the driver to forget must not be NULL';
    END IF;
    -- The writer's lock, or a training run under way would publish their terms again.
    PERFORM pg_advisory_xact_lock(x'70726566'::bigint);

    -- Every table that names a driver. One that refers to others goes first, so that its rows are counted.
    FOR holder IN
        SELECT 'cluster_assignment'::regclass AS name, 'trip_id IN (SELECT id FROM trip WHERE driver = $1)' AS theirs,
               0 AS turn
        UNION ALL
        SELECT attrelid, 'driver = $1', 1 + EXISTS (SELECT FROM pg_constraint WHERE confrelid = attrelid)::int
                                          + (relname = 'track')::int
        FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
        WHERE attname = 'driver' AND relkind = 'r' AND relnamespace = 'prefdb'::regnamespace
        ORDER BY turn, name
    LOOP
        EXECUTE format('DELETE FROM %s WHERE %s', holder.name, holder.theirs) USING driver;
        GET DIAGNOSTICS rows = ROW_COUNT;
        CONTINUE WHEN rows = 0;
        removed_from := holder.name;
        changed := changed || holder.name::oid;
        RETURN NEXT;
    END LOOP;

    CALL _recount_traffic();
    -- The planner's statistics quote sampled values, and ANALYZE keeps those of a table that is now empty.
    DELETE FROM pg_statistic WHERE starelid = ANY(changed);
    PERFORM _analyze(string_agg(name::regclass::text, ', ')) FROM unnest(changed) name;
    UPDATE model SET published = true WHERE published;  -- its trigger counts the traffic again
    PERFORM _drop_cache('model'), _drop_cache('training');
    RAISE NOTICE 'The driver is in no table or cache file of this database.' USING
        DETAIL = 'Out of reach: backups, dumps, reports, WAL, the files you imported, and deleted rows until VACUUM FULL.',
        HINT = 'Weights shared by the fleet change at the next prefdb train.';
END
$$;

CREATE OR REPLACE FUNCTION forget_driver(driver anyelement) RETURNS TABLE (removed_from text, rows bigint)
LANGUAGE sql VOLATILE AS $$ SELECT * FROM prefdb.forget_driver($1::pg_catalog.text) $$;

COMMENT ON FUNCTION forget_driver(text) IS
    'Remove a person''s fixes, trips, places and own terms from all tables, stored models and cache files.';
COMMENT ON FUNCTION forget_driver(anyelement) IS 'The same, for a driver given as an integer or a UUID.';
