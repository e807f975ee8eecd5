-- What the routing functions share: their arguments, and how those reach Python.

DO $$ BEGIN
    CREATE TYPE _question AS (
        driver text, origin bytea, destination bytea, moment float8, weather text, via bytea[], avoid integer[],
        preference text, weights text);
    CREATE TYPE _summary AS (
        status text, distance_m float8, duration_s float8, cost float8, preference_used text, known_driver boolean,
        origin_snap_m float8, destination_snap_m float8, geom bytea);
EXCEPTION WHEN duplicate_object THEN END $$;

-- The arcs that touch an area or a line, or pass within about 10 m of a point.
CREATE OR REPLACE FUNCTION _arcs_touching(shape geometry) RETURNS integer[]
LANGUAGE sql STABLE STRICT SET search_path FROM CURRENT AS $$
    SELECT coalesce(array_agg(DISTINCT arc.id), '{}')
    FROM ST_Dump(ST_MakeValid(ST_Force2D(_lonlat(shape)))) part
    JOIN arc ON ST_DWithin(arc.geom, part.geom, CASE ST_Dimension(part.geom) WHEN 0 THEN 1e-4 ELSE 0 END)
$$;

-- For the argument `avoid`. A shape that cannot be placed on the globe gives {-1}.
CREATE OR REPLACE FUNCTION _avoided(shape geometry) RETURNS integer[]
LANGUAGE sql STABLE STRICT
RETURN coalesce(_arcs_touching(_try_lonlat(shape)), '{-1}');

CREATE OR REPLACE FUNCTION _points(geoms geometry[]) RETURNS bytea[]
LANGUAGE sql IMMUTABLE STRICT
RETURN ARRAY(SELECT _point(geom) FROM unnest(geoms) geom);

CREATE OR REPLACE FUNCTION _moment(depart_at timestamptz) RETURNS float8
LANGUAGE sql STABLE
RETURN date_part('epoch', coalesce(depart_at, now()));

-- For each departure the map's wall clock, the weather, and the closures in force.
CREATE OR REPLACE FUNCTION _conditions(moments float8[], weathers text[], zone text, any_closures boolean)
RETURNS TABLE (local bytea, weather text[], closures text[])
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT string_agg(float8send(date_part('epoch', departure AT TIME ZONE zone)), ''),
           array_agg(coalesce(lower(btrim(given)), (SELECT weather FROM _weather_at(departure)))),
           array_agg((SELECT array_agg(id ORDER BY id)::text FROM closure
                      WHERE tstzrange(starts_at, ends_at) @> departure)) FILTER (WHERE any_closures)
    FROM unnest(moments, weathers) asked (moment, given), LATERAL (SELECT to_timestamp(moment)) at (departure);
END;

-- Defines a public function twice, for a driver given as text and as anything else, such as an integer.
-- In `body`, a PL/pgSQL block, `who` is the driver as text, or NULL if the caller may not see them.
-- Left to choose, PostgreSQL may plan _conditions anew in every call, which takes as long as the route.
CREATE OR REPLACE PROCEDURE _define_for_drivers(name text, arguments text, result text, body text, comment text)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $define$
DECLARE
    defined regprocedure;
BEGIN
    EXECUTE format(
        'CREATE OR REPLACE FUNCTION %I(driver text, %s) RETURNS %s LANGUAGE plpgsql STABLE SECURITY DEFINER
         COST 10000 SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan AS %L',
        name, arguments, result, E'#variable_conflict use_column\nDECLARE who text := _visible(driver);\n' || body);
    -- A cast to text can be the caller's own code, so it runs as the caller.
    EXECUTE (
        SELECT format('CREATE OR REPLACE FUNCTION %1$I(driver anyelement, %2$s) RETURNS %3$s LANGUAGE sql STABLE
                       COST 10000 AS $$ SELECT %4$s prefdb.%1$I($1::pg_catalog.text%5$s) $$',
                      name, arguments, result, CASE WHEN proretset THEN '* FROM' END,
                      (SELECT string_agg(', $' || place, '') FROM generate_series(2, pronargs) place))
        FROM pg_proc WHERE proname = name AND pronamespace = 'prefdb'::regnamespace AND proargtypes[0] = 'text'::regtype);
    FOR defined IN SELECT oid FROM pg_proc WHERE proname = name AND pronamespace = 'prefdb'::regnamespace LOOP
        EXECUTE format('COMMENT ON FUNCTION %s IS %L', defined, comment);
    END LOOP;
END
$define$;

-- The same for a function with the shared arguments of a route. In `statement` they are `question`.
CREATE OR REPLACE PROCEDURE _define_routing(name text, more_arguments text, result text, statement text, comment text)
LANGUAGE sql SET search_path FROM CURRENT AS $define$
    CALL _define_for_drivers(name,
        'origin geometry, destination geometry, depart_at timestamptz DEFAULT now(), weather text DEFAULT NULL,
         via geometry[] DEFAULT NULL, avoid geometry DEFAULT NULL, preference text DEFAULT NULL,
         weights jsonb DEFAULT NULL' || more_arguments,
        result,
        'question _question := ROW(who, _point(origin), _point(destination), _moment(depart_at), weather,
                                   _points(via), _avoided(avoid), preference, weights::text);
         BEGIN ' || statement || '; END',
        comment)
$define$;
