-- Files here are run whole, in order, after every migration, so each statement must be repeatable.
-- The search path is prefdb, the extensions' schemas, then pg_temp; "SET search_path FROM CURRENT" pins it.
-- A name that begins with an underscore is private.

CREATE OR REPLACE FUNCTION _uncompiled_kernels() RETURNS text[]
LANGUAGE plpython3u VOLATILE SET search_path FROM CURRENT AS $$
    from prefdb_pl import kernel_files
    from prefdb_pl.kernels import jit
    kernel_files.remove_unused(jit.CACHE)
    return jit.uncompiled()
$$;

CREATE OR REPLACE FUNCTION _compile_kernel(name text) RETURNS void
LANGUAGE plpython3u VOLATILE SET search_path FROM CURRENT AS $$
    from prefdb_pl.kernels import jit
    jit.compile_kernel(name)
$$;
