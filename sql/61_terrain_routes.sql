-- Off-road routes. PL/Python gives a body its arguments, in order, as `args`.

DO $$ BEGIN
    CREATE TYPE terrain_summary AS (
        status text, distance_m float8, duration_s float8, cost float8, climb_m float8, descent_m float8, geom geometry);
EXCEPTION WHEN duplicate_object THEN END $$;
COMMENT ON TYPE terrain_summary IS 'An off-road route, or in status the reason why there is none.';

DO $$ BEGIN
    CREATE TYPE terrain_explanation AS (
        code integer, class text, slope text, learned_trail boolean,
        distance_m float8, climb_m float8, cost float8, cost_per_m float8, share float8);
EXCEPTION WHEN duplicate_object THEN END $$;
COMMENT ON TYPE terrain_explanation IS 'The part of an off-road route that is in one class and band of slope.';

-- Defines a function with the shared arguments of a route, which returns a Python expression.
CREATE OR REPLACE PROCEDURE _define_terrain(name text, more_arguments text, result text, expression text, comment text)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $define$
BEGIN
    EXECUTE format(
        'CREATE OR REPLACE FUNCTION %1$I(
             area text, origin geometry, destination geometry, temperature_c float8 DEFAULT NULL,
             precipitation_mm float8 DEFAULT NULL, speed_kmh float8 DEFAULT NULL, via geometry[] DEFAULT NULL,
             avoid geometry DEFAULT NULL %2$s
         ) RETURNS %3$s LANGUAGE plpython3u STABLE SECURITY DEFINER COST 10000 SET search_path FROM CURRENT AS %4$L;
         COMMENT ON FUNCTION %1$I IS %5$L',
        name, more_arguments, result, E'from prefdb_pl.terrain import options, routes\nreturn ' || expression, comment);
END
$define$;

CALL _define_terrain('terrain_route', '', 'geometry', 'routes.route(*args)',
    'The cheapest off-road route as a line. NULL, with a warning that names the cause, where there is none.');

CALL _define_terrain('terrain_route_summary', '', 'SETOF terrain_summary ROWS 1', 'routes.summary(*args)',
    'One row: the status of the cheapest off-road route, and its distance, duration, cost, climb and line.');

CALL _define_terrain('terrain_route_alternatives', ', k integer DEFAULT 3', 'SETOF terrain_summary ROWS 3',
    'routes.summaries(lambda request: options.alternatives(request, k), *args[:-1])',
    'Up to k clearly different off-road routes, the cheapest first.');

CALL _define_terrain('terrain_route_tradeoffs', '', 'SETOF terrain_summary ROWS 5',
    'routes.summaries(options.tradeoffs, *args)',
    'Off-road routes of which none is beaten on cost, distance and climb at once, the cheapest first.');

CALL _define_terrain('explain_terrain_route', '', 'SETOF terrain_explanation ROWS 20', 'routes.explain(*args)',
    'The distance and cost of the cheapest off-road route by class and slope, the dearest part first.');

CREATE OR REPLACE FUNCTION _terrain_surface(
    area text, temperature_c float8, precipitation_mm float8, speed_kmh float8, heading float8, box integer[]
) RETURNS bytea
LANGUAGE plpython3u STABLE SET search_path FROM CURRENT AS $$
    from prefdb_pl.terrain import surface
    return surface.surface(*args)
$$;

CREATE OR REPLACE FUNCTION terrain_cost_surface(
    area text, temperature_c float8 DEFAULT NULL, precipitation_mm float8 DEFAULT NULL, speed_kmh float8 DEFAULT NULL,
    heading float8 DEFAULT NULL, bounds geometry DEFAULT NULL
) RETURNS raster
LANGUAGE plpgsql STABLE SECURITY DEFINER COST 10000 SET search_path FROM CURRENT AS $$
DECLARE
    box integer[] := ARRAY[0, 0, 2147483647, 2147483647];
BEGIN
    IF NOT _terrain_usable(bounds) THEN
        RAISE invalid_parameter_value USING MESSAGE = 'bounds is not a usable geometry';
    ELSIF bounds IS NOT NULL THEN
        SELECT ARRAY[floor(ST_XMin(cells)), floor(ST_YMin(cells)), floor(ST_XMax(cells)) + 1, floor(ST_YMax(cells)) + 1]
        INTO box FROM terrain_area a, _terrain_shape(a.id, bounds) cells WHERE a.name = area AND cells IS NOT NULL;
    END IF;
    RETURN ST_RastFromWKB(_terrain_surface(area, temperature_c, precipitation_mm, speed_kmh, heading,
                                           coalesce(box, ARRAY[0, 0, 0, 0])));
END $$;
COMMENT ON FUNCTION terrain_cost_surface IS
    'The cost of a metre in each cell: along the contour, or on a heading in degrees from north. Impassable is nodata.';
