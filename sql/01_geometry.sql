-- Users' geometries, brought to longitude and latitude.

-- No SET clause, so that it is inlined; a RETURN body is bound when it is created.
CREATE OR REPLACE FUNCTION _lonlat(geom geometry) RETURNS geometry
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE ST_SRID(geom) WHEN 4326 THEN geom WHEN 0 THEN ST_SetSRID(geom, 4326) ELSE ST_Transform(geom, 4326) END;
