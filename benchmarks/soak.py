"""A million mixed calls on one connection, and how soon long calls obey Ctrl-C. Writes docs/operations.md."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor
from random import Random
from typing import Any

import psutil
import psycopg

from benchmarks.harness import DATA, command, import_porto, run_parts
from benchmarks.measures import private_mb
from benchmarks.pages import table, write
from prefdb import progress
from prefdb.database import Connection, Database, rows, value

CALLS, READINGS = 1_000_000, 10
ASKED = "%(driver)s::text, %(origin)s::geometry, %(destination)s::geometry, %(depart_at)s"
ENDS = "ARRAY[%(origin)s::geometry, %(destination)s::geometry]"
OFF_ROAD = "ST_Point(%(lon)s, 41.6), ST_Point(%(lon)s + 0.002, 41.602)"
MIX = {  # and how many of a thousand calls
    f"personal_route({ASKED})": 400,
    f"personal_route_summary({ASKED}, 'rain')": 200,
    f"personal_route_summary({ASKED}, %(word)s)": 50,
    f"personal_route_steps({ASKED})": 60,
    f"personal_route({ASKED}, avoid => ST_Centroid(%(geom)s::geometry))": 10,
    f"personal_route({ASKED}, weights => jsonb_build_object('duration', 1, 'left_turn', %(number)s::int))": 1,
    f"personal_matrix(%(driver)s::text, {ENDS}, {ENDS})": 5,
    f"explain_route({ASKED})": 10,
    f"personal_route_alternatives({ASKED})": 2,
    "personal_isochrone(%(driver)s::text, %(origin)s::geometry, 60)": 2,
    "personal_routes(format('SELECT 1 AS id, %%L AS driver, %%L AS origin, %%L AS destination', "
    "%(word)s::text, %(origin)s::text, %(destination)s::text))": 25,
    "match_track(%(geom)s::geometry)": 30,
    "cch_dijkstra('roads', %(number)s::bigint, 50 * %(number)s::bigint)": 145,
    f"terrain_route('island', {OFF_ROAD})": 20,
    f"terrain_route(%(word)s, {OFF_ROAD})": 40,  # raises: there is no such area
}
EDGES = "'SELECT id, source, target, duration_s AS cost FROM arc'"
MANY = "ARRAY(SELECT origin FROM trip ORDER BY id LIMIT 3000)"
VERTICES = "ARRAY(SELECT id FROM vertex ORDER BY md5(id::text) LIMIT 3000)"
ACROSS = "'island', ST_Point(-71.78, 41.42), ST_Point(-71.42, 41.98)"
LONG = {
    "personal_matrix": f"NULL, {MANY}, {MANY}",
    "personal_routes": "'SELECT id, driver, origin, destination FROM trip, generate_series(1, 50)'",
    "personal_edges": "NULL",
    "personal_isochrone": "NULL, (SELECT origin FROM trip WHERE status = 'matched' LIMIT 1), 7200",
    "match_track": "(SELECT ST_MakeLine(geom) FROM (SELECT geom FROM fix LIMIT 200000) fixes)",
    "cch_dijkstra": f"'roads', {VERTICES}, ({VERTICES})[:100]",
    "cch_dijkstra_cost_matrix": f"'roads', {VERTICES}",
    "cch_refresh": "'roads'",
    "terrain_route_alternatives": ACROSS,
    "terrain_cost_surface": "'island'",
}


def prepared(db: Database) -> Connection:
    import_porto(db)
    command(db, "train")
    command(db, "terrain", "import", "island", "--classes", DATA / "terrain/rhode_island/nlcd.tif")
    with db.connect() as conn:
        conn.execute(f"SELECT cch_build('roads', {EDGES})")
    return db.connect()


def memory(db: Database) -> None:
    with prepared(db) as conn:
        trips = rows(conn, "SELECT *, started_at AS depart_at FROM trip WHERE status = 'matched'")
        random, queries, shares, readings = Random(0), list(MIX), list(MIX.values()), {}
        for done in progress.track(range(1, CALLS + 1), "Calling"):
            [query] = random.choices(queries, shares)
            given: dict[str, Any] = {
                "word": f"word {done}",
                "number": done % 1000,
                "lon": random.uniform(-71.75, -71.5),
            }
            with contextlib.suppress(psycopg.errors.UndefinedObject):
                conn.execute(f"SELECT count(*) FROM {query}", random.choice(trips) | given)
            if done % (CALLS // READINGS) == 0:
                readings[str(done // 1000)] = f"{private_mb(conn.info.backend_pid):.0f}"
    write("operations.md", "memory", table(["Thousand calls", *readings], [["MB", *readings.values()]]))


def cancel(db: Database) -> None:
    with prepared(db) as conn:
        found = [[f"`{name}`", *_delay(conn, f"SELECT count(*) FROM {name}({given})")] for name, given in LONG.items()]
    write("operations.md", "cancel", table(["Function", "The whole call", "Stops within"], found))


def _delay(conn: Connection, query: str) -> list[str]:
    """In the backend's processor time, so that other work on the machine does not count."""
    backend = psutil.Process(conn.info.backend_pid)

    def clock() -> float:
        return sum(backend.cpu_times()[:2])

    start = clock()
    value(conn, query)
    whole, latest = clock() - start, 0.0
    for tenths in range(10):
        with ThreadPoolExecutor() as thread:
            due, running = clock() + whole * (tenths + 0.5) / 10, thread.submit(conn.execute, query)
            while not running.done() and clock() < due:
                time.sleep(0.005)
            start = clock()
            conn.cancel_safe()
            with contextlib.suppress(psycopg.errors.QueryCanceled):
                running.result()
        latest = max(latest, clock() - start)
    return [f"{whole:.1f} s", f"{latest:.2f} s"]


if __name__ == "__main__":
    run_parts(__doc__, {"cancel": cancel, "memory": memory})
