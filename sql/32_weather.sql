-- The weather at a moment. No SET clause, so that it is inlined into its private callers.

CREATE OR REPLACE FUNCTION _weather_at(moment timestamptz) RETURNS SETOF weather
LANGUAGE sql STABLE PARALLEL SAFE
AS $$
    SELECT * FROM prefdb.weather
    WHERE time <= moment AND time > moment - interval '25 hours' AND until > moment
    ORDER BY until - time, time DESC
    LIMIT 1;
$$;
