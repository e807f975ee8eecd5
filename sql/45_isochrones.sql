-- How far a driver gets.

CREATE OR REPLACE FUNCTION _isochrone(question _question, seconds float8) RETURNS bytea
LANGUAGE plpython3u STABLE AS $$
    from prefdb_pl import isochrone
    return isochrone.isochrone(question, seconds)
$$;

CALL _define_for_drivers('personal_isochrone',
    'origin geometry, seconds float8, depart_at timestamptz DEFAULT now(), weather text DEFAULT NULL,
     avoid geometry DEFAULT NULL, preference text DEFAULT NULL, weights jsonb DEFAULT NULL', 'geometry', $$
BEGIN
    RETURN ST_GeomFromEWKB(_isochrone(
        ROW(who, _point(origin), _point(origin), _moment(depart_at), weather, NULL, _avoided(avoid), preference,
            weights::text),
        seconds));
END $$, 'A polygon around the roads that a driver reaches in some seconds, by the routes that they would choose.');
