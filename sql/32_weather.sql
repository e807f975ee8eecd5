-- The weather at a moment. No SET clause, so that it is inlined into its private callers.

-- The shortest period that holds the moment. What it lacks comes from a longer one, rain in proportion.
CREATE OR REPLACE FUNCTION _weather_at(moment timestamptz) RETURNS SETOF weather
LANGUAGE sql STABLE PARALLEL SAFE
AS $$
    SELECT (array_agg(time))[1], (array_agg(until))[1],
           (array_agg(temperature_c) FILTER (WHERE temperature_c IS NOT NULL))[1],
           ((array_agg(precipitation_mm / seconds) FILTER (WHERE precipitation_mm IS NOT NULL))[1]
            * min(seconds))::real,
           (array_agg(weather) FILTER (WHERE weather IS NOT NULL))[1]
    FROM (SELECT *, date_part('epoch', until - time) AS seconds FROM prefdb.weather
          WHERE time <= moment AND time > moment - interval '25 hours' AND until > moment
          ORDER BY seconds, time DESC) periods
    HAVING count(*) > 0;
$$;
