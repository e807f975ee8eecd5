"""Mixed calls on one connection, to see that its memory stays flat; and how soon long calls obey Ctrl-C.

    python -m benchmarks.soak [CALLS]

It only reads, from the usual database, which needs matched trips. The server must be on this Linux machine.
"""

import contextlib
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from random import Random
from typing import Any

import psutil
import psycopg

from benchmarks.measures import private_mb
from prefdb.database import Connection, Database, rows

ASKED = "%(driver)s::text, %(origin)s::geometry, %(destination)s::geometry, %(depart_at)s"
ENDS = "ARRAY[%(origin)s::geometry, %(destination)s::geometry]"
MIX = {  # and how many of a thousand calls
    f"personal_route({ASKED})": 500,
    f"personal_route_summary({ASKED}, 'rain')": 250,
    f"personal_route_summary({ASKED}, %(word)s)": 50,
    f"personal_route_steps({ASKED})": 60,
    f"personal_route({ASKED}, avoid => ST_Centroid(%(geom)s::geometry))": 10,
    f"personal_route({ASKED}, weights => jsonb_build_object('duration', 1, 'left_turn', %(weight)s::int))": 1,
    f"personal_matrix(%(driver)s::text, {ENDS}, {ENDS})": 20,
    f"explain_route({ASKED})": 10,
    f"personal_route_alternatives({ASKED})": 2,
    "personal_isochrone(%(driver)s::text, %(origin)s::geometry, 60)": 2,
    "personal_routes(format('SELECT 1 AS id, %%L AS driver, %%L AS origin, %%L AS destination', "
    "%(word)s::text, %(origin)s::text, %(destination)s::text))": 25,
    "match_track(%(geom)s::geometry)": 30,
    "terrain_route(%(word)s, %(origin)s::geometry, %(destination)s::geometry)": 40,  # raises: there is no such area
}
MANY = "ARRAY(SELECT origin FROM trip ORDER BY id LIMIT 3000)"
LONG = {
    "personal_matrix": f"personal_matrix(NULL, {MANY}, {MANY})",
    "personal_routes": "personal_routes('SELECT id, driver, origin, destination FROM trip, generate_series(1, 5)')",
    "personal_edges": "personal_edges(NULL)",
    "match_track": "match_track((SELECT ST_MakeLine(geom) FROM (SELECT geom FROM fix LIMIT 100000) fixes))",
    "personal_isochrone": "personal_isochrone(NULL, (SELECT origin FROM trip WHERE status = 'matched' LIMIT 1), 7200)",
}


def soak(conn: Connection, calls: int) -> None:
    trips = rows(
        conn,
        "SELECT driver, origin, destination, started_at AS depart_at, geom FROM trip WHERE status = 'matched' LIMIT 5000",
    )
    random, queries, shares, errors = Random(0), list(MIX), list(MIX.values()), 0
    for done in range(1, calls + 1):
        [query] = random.choices(queries, shares)
        given: dict[str, Any] = random.choice(trips) | {"word": f"word {done}", "weight": done % 1000}
        try:
            conn.execute(f"SELECT count(*) FROM {query}", given)
        except psycopg.errors.UndefinedObject:
            errors += 1
        if done % max(calls // 20, 1) == 0:
            print(f"{done:>9,} calls, {errors:>6,} errors: {private_mb(conn.info.backend_pid):.1f} MB", flush=True)


def cancel(conn: Connection) -> None:
    """In the backend's processor time, so that other work on the machine does not count."""
    backend = psutil.Process(conn.info.backend_pid)
    for name, call in LONG.items():
        latest = 0.0
        for wait in (0.05, 0.2, 0.5, 1.5):
            with ThreadPoolExecutor() as thread:
                running = thread.submit(conn.execute, f"SELECT count(*) FROM {call}")
                start = sum(backend.cpu_times()[:2])
                while not running.done() and sum(backend.cpu_times()[:2]) < start + wait:
                    time.sleep(0.01)
                start = sum(backend.cpu_times()[:2])
                conn.cancel_safe()
                with contextlib.suppress(psycopg.errors.QueryCanceled):
                    running.result()
            latest = max(latest, sum(backend.cpu_times()[:2]) - start)
        print(f"{name} stops within {latest:.2f} s", flush=True)


if __name__ == "__main__":
    with Database.open(os.environ.get("PREFDB_URL")).connect() as connection:
        soak(connection, int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
        cancel(connection)
