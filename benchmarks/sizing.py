"""What a road segment and a trip cost, in bytes and processor seconds. Writes docs/operations.md."""

import resource
import time

import numpy as np
import psutil

from benchmarks.harness import PORTO, PORTO_TRIPS, command, run_parts
from benchmarks.pages import table, write
from prefdb.database import Database, value

STEPS = {
    "import osm": ("import", "osm", PORTO),
    "import trips": ("import", "trips", PORTO_TRIPS),
    "train": ("train",),
}


def sizing(db: Database) -> None:
    home = db.home
    postmaster = psutil.Process(int((home.data / "postmaster.pid").read_text().split()[0]))

    def used() -> list[float]:
        time.sleep(2)  # until the backends have ended, and count as the postmaster's
        with db.connect() as conn:
            tables = value(conn, "SELECT pg_database_size(current_database())")
        files = sum(file.stat().st_size for file in home.data.glob("pgsql_tmp_prefdb/*/*/*"))
        driver = resource.getrusage(resource.RUSAGE_CHILDREN)
        return [sum(postmaster.cpu_times()[2:4]), driver.ru_utime + driver.ru_stime, tables / 1e6, files / 1e6]

    totals = [used()]
    for words in STEPS.values():
        command(db, *words)
        totals.append(used())
    rows = [
        [f"`{name}`", f"{server:.1f} s", f"{driver:.1f} s", f"{tables:.0f} MB", f"{files:.0f} MB"]
        for name, (server, driver, tables, files) in zip(STEPS, np.diff(totals, axis=0), strict=True)
    ]
    write("operations.md", "sizing", table(["Step", "Server", "Command", "Tables", "Cache files"], rows))


if __name__ == "__main__":
    run_parts(__doc__, {"sizing": sizing})
