"""What a connection costs: its first route, its memory, and the throughput of many."""

import re
import statistics
import subprocess

from benchmarks.measures import Figure, private_mb, timed
from benchmarks.routing import ROUTE
from benchmarks.workload import Workload
from prefdb.database import value

_EVERY_HOUR = """SELECT count(personal_route(driver, origin, destination, depart_at + id * interval '1 hour')) FROM request;
                 SELECT count(*) FROM personal_routes('SELECT * FROM request')"""


def measure(work: Workload) -> list[Figure]:
    def first_route(request: tuple) -> None:
        with work.db.connect() as conn:
            conn.execute(ROUTE, request)

    first, _ = timed(first_route, work.requests(7))
    with work.db.connect() as conn:
        conn.execute(_EVERY_HOUR)
        memory, requests = private_mb(conn.info.backend_pid), value(conn, "SELECT max(id) FROM request")
    return [
        Figure("Connect and answer the first route", f"{statistics.median(first):.2f} s"),
        Figure("Private memory after every driver and hour", f"{memory:.0f} MB"),
        *(
            Figure(f"Routes a second, pgbench with {clients} clients", f"{_pgbench(work, clients, requests):,.0f}")
            for clients in (2, 32)
        ),
    ]


def _pgbench(work: Workload, clients: int, requests: int) -> float:
    """The median of the last five seconds, by when every connection has loaded the server's code."""
    script = f"""\\set id random(1, {requests})
                 SELECT personal_route(driver, origin, destination, depart_at) FROM request WHERE id = :id;\n"""
    options = ["-n", "-f-", "-Mprepared", "-P1", f"-c{clients}", f"-T{6 + clients // 3}"]
    command = [work.home.runtime.program("pgbench"), *options, work.db.url]
    progress = subprocess.run(command, input=script, text=True, capture_output=True, check=True).stderr
    return statistics.median(map(float, re.findall(r"([\d.]+) tps", progress)[-5:]))
