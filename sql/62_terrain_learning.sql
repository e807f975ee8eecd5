-- What the driver calls to import an area and to learn its costs.

-- The window of an area whose upper left cell is (left_column, top_row), from the bytes of its pixels.
CREATE OR REPLACE FUNCTION _terrain_raster(
    pixels bytea, dtype text, width integer, transform float8[], left_column integer, top_row integer, srid integer
) RETURNS bytea
LANGUAGE plpython3u IMMUTABLE STRICT SET search_path FROM CURRENT AS $$
    import numpy as np
    from prefdb_pl.terrain import rasters
    return rasters.pack(np.frombuffer(pixels, dtype).reshape(-1, width), *args[3:])
$$;

-- The published cost function or, where there is none or `untrained` asks for it, the default one.
CREATE OR REPLACE FUNCTION _terrain_function(area text, untrained boolean) RETURNS json
LANGUAGE plpython3u STABLE SET search_path FROM CURRENT AS $$
    from prefdb_pl.terrain import survey
    return survey.function_of(*args)
$$;

CREATE OR REPLACE FUNCTION _terrain_survey(area text, function text, scoring text, ways text[], legs bytea) RETURNS bytea
LANGUAGE plpython3u STABLE SET search_path FROM CURRENT AS $$
    from prefdb_pl.terrain import survey
    return survey.survey(*args)
$$;

CREATE OR REPLACE FUNCTION _terrain_drop_files(area_id integer) RETURNS void
LANGUAGE plpython3u VOLATILE STRICT SET search_path FROM CURRENT AS $$
    from prefdb_pl.terrain import area
    area.drop_files(area_id)
$$;
