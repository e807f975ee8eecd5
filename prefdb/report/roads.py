"""The layers of the report's map. A line is an encoded polyline."""

from collections.abc import Sequence
from typing import Any

from prefdb.database import Connection, rows, value
from prefdb.errors import PrefdbError

COMPARED_TRIPS = 1000
MAX_LINES = 100_000  # in one layer
_LINE = "ST_AsEncodedPolyline(ST_Simplify({}, 2e-5, true))"
_ROAD = _LINE.format("arc.geom")

# On a large map, the roads nearest to the trips.
_BASE = f"""
    SELECT {_ROAD}, CASE WHEN _metres_on('motorway', road_class, 1) > 0 THEN 2 WHEN _metres_on('rural', road_class, 1) > 0 THEN 1 ELSE 0 END
    FROM (SELECT * FROM arc WHERE twin IS NULL OR id < twin
          ORDER BY geom <-> (SELECT coalesce(ST_Centroid(ST_Collect(ST_StartPoint(geom))), (SELECT ST_Centroid(bounds) FROM map))
                             FROM _traffic JOIN arc ON id = arc_id)
          LIMIT {MAX_LINES}) arc"""
# A predicted route tells as much of a person as a driven one, so each kind needs a crowd of its own.
_FLOWS = f"""
    WITH latest AS MATERIALIZED (
        SELECT driver, person, arcs, weather, ST_StartPoint(geom) AS a, ST_EndPoint(geom) AS b, started_at
        FROM (SELECT * FROM _driven ORDER BY started_at DESC NULLS LAST, id DESC LIMIT {COMPARED_TRIPS}) trips
    ), step AS (
        SELECT 'driven' AS kind, person, unnest(arcs) AS id FROM latest
        UNION ALL
        SELECT kind, person, edge
        FROM latest, (VALUES ('predicted', NULL), ('fastest', 'fastest')) method (kind, preference),
             personal_route_steps(driver, a, b, started_at, weather, preference => preference)
    )
    SELECT kind, {_ROAD}, trips
    FROM (SELECT kind, id, count(*) AS trips FROM step GROUP BY kind, id HAVING count(DISTINCT person) >= (TABLE _crowd)) flow
    JOIN arc USING (id) ORDER BY trips DESC, id"""
_USAGE = f"SELECT {_ROAD}, trips, name FROM road_usage arc ORDER BY trips DESC, arc_id LIMIT {MAX_LINES}"
_VERDICTS = f"""
    SELECT {_ROAD}, round(multiplier::numeric, 2)::float8, name FROM road_preference arc
    ORDER BY abs(ln(multiplier)) DESC, arc_id LIMIT {MAX_LINES}"""
_SINGLE = f"""
    SELECT concat_ws(', ', coalesce(driver, 'trip ' || trip_id),
                     to_char(started_at AT TIME ZONE (SELECT timezone FROM map), 'YYYY-MM-DD HH24:MI')) AS label,
           {_LINE.format("geom")} AS driven, {_LINE.format("predicted_geom")} AS predicted,
           {_LINE.format("fastest_geom")} AS fastest,
           json_build_object('driven', distance_m, 'predicted', predicted_m, 'fastest', fastest_m) AS metres
    FROM trip_detour WHERE trip_id = ANY(%s::int8[]) ORDER BY started_at DESC NULLS LAST, trip_id DESC"""


def layers(conn: Connection) -> dict[str, Any]:
    found: dict[str, Any] = {"driven": [], "predicted": [], "fastest": []}
    for kind, *line in conn.execute(_FLOWS):
        found[kind].append(line)
    queries = {"base": _BASE, "usage": _USAGE, "verdicts": _VERDICTS}
    return (
        found
        | {name: conn.execute(query).fetchall() for name, query in queries.items()}
        | {"compared": COMPARED_TRIPS}
    )


def single_trips(conn: Connection, count: int, drivers: Sequence[str]) -> list[dict[str, Any]]:
    for driver in drivers:
        if not value(conn, "SELECT 1 FROM _driven WHERE driver = %s LIMIT 1", driver):
            raise PrefdbError(
                f"The driver {driver!r} has no matched trips. The view driver_profile lists those who do."
            )
    latest = """
        SELECT ARRAY(SELECT id FROM _driven WHERE %s OR driver = ANY(%s::text[])
                     ORDER BY started_at DESC NULLS LAST, id DESC LIMIT %s)"""
    return rows(conn, _SINGLE, value(conn, latest, not drivers, list(drivers), count))
