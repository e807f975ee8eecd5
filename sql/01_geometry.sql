-- Users' geometries, brought to longitude and latitude.

-- No SET clause, so that it is inlined; a RETURN body is bound when it is created.
CREATE OR REPLACE FUNCTION _lonlat(geom geometry) RETURNS geometry
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE ST_SRID(geom) WHEN 4326 THEN geom WHEN 0 THEN ST_SetSRID(geom, 4326) ELSE ST_Transform(geom, 4326) END;

-- An unknown SRID, or a point outside its projection, must not abort a whole batch.
CREATE OR REPLACE FUNCTION _try_lonlat(geom geometry) RETURNS geometry
LANGUAGE plpgsql IMMUTABLE STRICT SET search_path FROM CURRENT AS $$
BEGIN
    RETURN _lonlat(geom);
EXCEPTION WHEN internal_error OR data_exception THEN
    RETURN NULL;
END
$$;

-- A point as 21 bytes of little-endian WKB, or NULL for any other geometry. An empty point holds NaNs.
CREATE OR REPLACE FUNCTION _point(geom geometry) RETURNS bytea
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN ST_GeometryType(geom) = 'ST_Point' THEN
    ST_AsBinary(ST_Force2D(CASE WHEN ST_SRID(geom) IN (0, 4326) THEN geom ELSE _try_lonlat(geom) END), 'NDR')
END;
