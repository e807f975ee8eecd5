"""Importing a map on one core, and routing right across it before any training."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from benchmarks.measures import Figure, Row, compare, duration, private_mb, spread, timed
from benchmarks.peers import Peer
from benchmarks.workload import Workload
from prefdb.database import Database, value

ROUTES = 300
_BACKENDS = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"


def measure(work: Workload) -> list[Figure | Row]:
    with _scratch(work) as db, db.connect() as conn:
        seconds, megabytes = _import(work, db)
        places = value(conn, f"SELECT ARRAY(SELECT geom::text FROM vertex ORDER BY md5(id::text) LIMIT {2 * ROUTES})")
        route = "SELECT personal_route(NULL, %s::geometry, %s::geometry)"
        taken, _ = timed(lambda pair: conn.execute(route, pair), np.reshape(places, (-1, 2)).tolist())
        segments = value(conn, "SELECT count(*) FROM arc WHERE twin IS NULL OR id < twin")
        found: list[Figure | Row] = [
            Figure("Road segments", f"{segments:,}"),
            Figure("Import, one core", duration([seconds])),
            Figure("Import, peak private memory of client and server", f"{megabytes:,.0f} MB"),
            Figure("Database", f"{value(conn, 'SELECT pg_database_size(current_database())') / 1e6:,.0f} MB"),
            Figure("Fastest route between random vertices", duration(spread(taken[1:]))),
            Figure("Private memory of that connection", f"{private_mb(conn.info.backend_pid):.0f} MB"),
        ]
    if work.name != "largest":
        theirs = [Peer("osrm", work.osm).build_seconds]
        found.append(compare("`prefdb import osm`", [seconds], "OSRM extract and contract", theirs, 5))
    return found


def _import(work: Workload, db: Database) -> tuple[float, float]:
    postmaster = int((work.home.data / "postmaster.pid").read_text().split()[0])
    command, peak = [sys.executable, "-m", "prefdb", "--db", db.url, "import", "osm", work.osm], 0.0
    with db.connect() as watcher, _one_core(postmaster):
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as client:
            os.sched_setaffinity(client.pid, os.sched_getaffinity(postmaster))
            while client.poll() is None:
                peak = max(peak, sum(private_mb(pid) for (pid,) in [(client.pid,), *watcher.execute(_BACKENDS)]))
                time.sleep(0.05)
        if client.returncode:
            raise RuntimeError("the import failed")
        return time.perf_counter() - start, peak


@contextmanager
def _one_core(pid: int) -> Iterator[None]:
    """For a process, and those that it starts meanwhile."""
    cores = os.sched_getaffinity(pid)
    os.sched_setaffinity(pid, [max(cores)])
    try:
        yield
    finally:
        os.sched_setaffinity(pid, cores)


@contextmanager
def _scratch(work: Workload) -> Iterator[Database]:
    with Database.embedded(work.home).connect() as conn:
        conn.execute("DROP DATABASE IF EXISTS scratch")
        yield Database.embedded(work.home, "scratch")
        conn.execute("DROP DATABASE scratch")
