-- The arrays that kernels search, rebuilt from the tables inside the transaction that changes those.

CREATE OR REPLACE FUNCTION _build_hierarchy() RETURNS void
LANGUAGE plpython3u VOLATILE SET search_path FROM CURRENT AS $$
    from prefdb_pl import network_build
    network_build.build()
$$;

CREATE OR REPLACE FUNCTION _build_features() RETURNS void
LANGUAGE plpython3u VOLATILE SET search_path FROM CURRENT AS $$
    from prefdb_pl import network_build
    network_build.build_features()
$$;

CREATE OR REPLACE FUNCTION _build_speed_map() RETURNS void
LANGUAGE plpython3u VOLATILE SET search_path FROM CURRENT AS $$
    from prefdb_pl import network_build
    network_build.build_speed_map()
$$;
