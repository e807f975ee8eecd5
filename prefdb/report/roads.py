"""The layers of the report's map. A line is an encoded polyline."""

from collections.abc import Sequence
from typing import Any

from psycopg.rows import dict_row

from prefdb.database import Connection, value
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
# The driven, predicted and fastest line of each of some trips.
_ROUTES = """
    SELECT id, 'driven' AS kind, length_m AS metres, geom FROM trip WHERE id = ANY(%(ids)s::int8[])
    UNION ALL
    SELECT id, kind, distance_m, geom
    FROM (VALUES ('predicted', NULL), ('fastest', 'fastest')) method (kind, preference), personal_routes(format(
        'SELECT id, driver, ST_StartPoint(geom) AS origin, ST_EndPoint(geom) AS destination, depart_at, weather
         FROM _trip WHERE id = ANY(%%L::int8[])', %(ids)s::int8[]), preference)"""
# A predicted route tells as much of a person as a driven one, so each kind needs a crowd of its own.
_FLOWS = f"""
    WITH piece AS (
        SELECT kind, person, ST_AsBinary((ST_DumpSegments(route.geom)).geom) AS segment FROM ({_ROUTES}) route JOIN _trip USING (id)
    ), flow AS (
        SELECT kind, segment, sum(trips)::int AS trips
        FROM (SELECT kind, segment, count(*) AS trips FROM piece GROUP BY kind, segment, person) own
        GROUP BY kind, segment HAVING count(*) >= (TABLE _crowd)
    )
    SELECT kind, {_LINE.format("(ST_Dump(ST_LineMerge(ST_Collect(ST_GeomFromWKB(segment, 4326))))).geom")}, trips
    FROM flow GROUP BY kind, trips ORDER BY trips DESC"""
_USAGE = f"SELECT {_ROAD}, trips, name FROM road_usage arc ORDER BY trips DESC, arc_id LIMIT {MAX_LINES}"
_VERDICTS = f"""
    SELECT {_ROAD}, round(multiplier::numeric, 2)::float8, name FROM road_preference arc
    ORDER BY abs(ln(multiplier)) DESC, arc_id LIMIT {MAX_LINES}"""
_SINGLE = f"""
    SELECT concat_ws(', ', coalesce(driver, 'trip ' || id), to_char(local_time, 'YYYY-MM-DD HH24:MI')) AS label,
           json_object_agg(kind, {_LINE.format("route.geom")}) AS lines, json_object_agg(kind, metres) AS metres
    FROM ({_ROUTES}) route JOIN _trip USING (id)
    GROUP BY id, driver, local_time ORDER BY local_time DESC NULLS LAST, id DESC"""


def layers(conn: Connection) -> dict[str, Any]:
    found: dict[str, Any] = {"driven": [], "predicted": [], "fastest": []}
    for kind, *line in conn.execute(_FLOWS, {"ids": _latest(conn, COMPARED_TRIPS)}):
        found[kind].append(line)
    queries = {"base": _BASE, "usage": _USAGE, "verdicts": _VERDICTS}
    return (
        found | {name: conn.execute(query).fetchall() for name, query in queries.items()} | {"compared": COMPARED_TRIPS}
    )


def single_trips(conn: Connection, count: int, drivers: Sequence[str]) -> list[dict[str, Any]]:
    for driver in drivers:
        if not value(conn, "SELECT 1 FROM _driven WHERE driver = %s LIMIT 1", driver):
            raise PrefdbError(
                f"The driver {driver!r} has no matched trips. The view driver_profile lists those who do."
            )
    return conn.cursor(row_factory=dict_row).execute(_SINGLE, {"ids": _latest(conn, count, drivers)}).fetchall()


def _latest(conn: Connection, count: int, drivers: Sequence[str] = ()) -> list[int]:
    query = """
        SELECT ARRAY(SELECT id FROM _trip WHERE status = 'matched' AND (%s OR driver = ANY(%s::text[]))
                     ORDER BY started_at DESC NULLS LAST, id DESC LIMIT %s)"""
    return value(conn, query, not drivers, list(drivers), count)
