-- Who is calling, and the queries that they pass as text.

-- Inside a SECURITY DEFINER function current_user is its owner; this is still the caller.
CREATE OR REPLACE FUNCTION _caller() RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE current_setting('role') WHEN 'none' THEN session_user::text ELSE current_setting('role') END;

-- Roles are stored by name, so that they survive a dump; one that no longer exists has no members.
CREATE OR REPLACE FUNCTION _caller_is(role text) RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE
RETURN coalesce(pg_has_role(_caller()::name, to_regrole(quote_ident(role))::oid, 'USAGE'), false);

-- The rest runs a caller's text, so it has neither SECURITY DEFINER nor a search path of its own.

-- A query made fit to stand in parentheses.
CREATE OR REPLACE FUNCTION _subquery(query text) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN '(' || rtrim(query, E'; \t\r\n') || E'\n)';

-- Checks that a caller's query has some columns, and returns the names of all that it has.
CREATE OR REPLACE FUNCTION _require_columns(query text, VARIADIC required text[]) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    names text[];
BEGIN
    IF query IS NOT NULL THEN
        EXECUTE format(
            'SELECT ARRAY(SELECT json_object_keys(to_json(_row.*)))
             FROM (SELECT given.* FROM (SELECT) one LEFT JOIN (SELECT * FROM %s given LIMIT 0) given ON true) _row',
            prefdb._subquery(query)) INTO names;
    END IF;
    IF (names @> required) IS NOT TRUE THEN
        RAISE undefined_column USING MESSAGE = 'the query must return the columns ' || array_to_string(required, ', '),
            DETAIL = 'It returns: ' || coalesce(array_to_string(names, ', '), 'nothing');
    END IF;
    RETURN names;
END
$$;
