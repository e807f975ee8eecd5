-- The three roles, each holding the one before, and which drivers a caller may route as. 99 grants their rights.

DO $$
DECLARE
    role text;
    lesser text;
BEGIN
    FOREACH role IN ARRAY '{prefdb_router, prefdb_analyst, prefdb_loader}'::text[] LOOP
        IF to_regrole(role) IS NULL THEN
            EXECUTE format('CREATE ROLE %I', role);
        END IF;
        IF NOT pg_has_role(role, lesser, 'MEMBER') THEN
            EXECUTE format('GRANT %I TO %I', lesser, role);
        END IF;
        lesser := role;
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION _granted(driver text) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN EXISTS (SELECT FROM driver_grant WHERE driver_grant.driver = _granted.driver AND _caller_is(role));
END
$$;

-- To a caller who may not see them a driver is nobody, so the answer is the same whether or not they exist.
-- The owner needs no role, which a restored database may lack.
CREATE OR REPLACE FUNCTION _visible(driver text) RETURNS text
LANGUAGE sql STABLE
RETURN CASE WHEN _caller_is(current_user) OR _caller_is('prefdb_analyst') OR _granted(driver) THEN driver END;

CREATE OR REPLACE FUNCTION grant_driver(driver text, role regrole, allowed boolean DEFAULT true) RETURNS void
LANGUAGE sql VOLATILE STRICT SECURITY DEFINER SET search_path FROM CURRENT AS $$
    DELETE FROM driver_grant given WHERE (given.driver, given.role) = ($1, pg_get_userbyid($2)::text);
    INSERT INTO driver_grant SELECT $1, rolname FROM pg_roles WHERE oid = $2 AND allowed ON CONFLICT DO NOTHING;
$$;
COMMENT ON FUNCTION grant_driver IS 'Let a role route as one driver, or with allowed => false no longer.';

-- Only a table's owner may ANALYZE it, and an import needs the statistics within its own transaction.
CREATE OR REPLACE FUNCTION _analyze(tables text) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    IF tables !~ '^[a-z_]+[a-z_, ()]*$' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'expected a list of tables and columns';
    END IF;
    EXECUTE 'ANALYZE ' || tables;
END
$$;
