-- Vector tiles, in the form that Martin and pg_tileserv discover. Fleet-level.

CREATE OR REPLACE FUNCTION road_tiles(z integer, x integer, y integer) RETURNS bytea
LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER PARALLEL SAFE SET search_path FROM CURRENT SET jit = off
SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    tile geometry := ST_TileEnvelope(z, x, y);
    -- With the margin that ST_AsMVTGeom keeps, but within the projection.
    area geometry := ST_Transform(ST_ClipByBox2D(ST_TileEnvelope(z, x, y, margin => 1 / 16.0), ST_TileEnvelope(0, 0, 0)), 4326);
    classes text[] := CASE WHEN z < 10 THEN '{motorway, trunk}' WHEN z < 12 THEN '{motorway, trunk, primary, secondary}'
                           ELSE '{motorway, trunk, primary, secondary, tertiary}' END;
BEGIN
    RETURN (SELECT ST_AsMVT(roads, 'roads') FROM (
        SELECT arc_id, name, road_class, multiplier::real, speed_kmh::real, duration_s::real, felt_s::real, trips,
               ST_AsMVTGeom(ST_Transform(geom, 3857), tile) AS geom
        FROM road_cost WHERE geom && area AND (z >= 14 OR road_class ^@ ANY(classes) OR z >= 12 AND trips > 0)
    ) roads WHERE geom IS NOT NULL);
END
$$;
COMMENT ON FUNCTION road_tiles IS 'The view road_cost as a vector tile with the layer roads. Minor roads appear from zoom 14.';
