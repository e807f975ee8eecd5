"""What a road segment and a trip cost, in bytes and processor seconds, for planning larger installations.

PREFDB_HOME=EMPTY_FOLDER python -m benchmarks.sizing
"""

import resource
import time

import psutil

from benchmarks.workload import DATA, command
from prefdb.database import Database, value
from prefdb.server.home import Home

STEPS = {
    "import osm": ("import", "osm", DATA / "porto/porto.osm.pbf"),
    "import trips": ("import", "trips", DATA / "porto/trips.csv.gz"),
    "train": ("train",),
}
COUNTS = {
    "segments": "SELECT count(*) FROM arc WHERE twin IS NULL OR id < twin",
    "trips": "SELECT count(*) FROM trip",
    "fixes": "SELECT sum(fixes) FROM track",
}


def main() -> None:
    home = Home()
    db = Database.embedded(home)
    postmaster = psutil.Process(int((home.data / "postmaster.pid").read_text().split()[0]))

    def used() -> list[float]:
        time.sleep(2)  # until the backends have ended, and count as the postmaster's
        with db.connect() as conn:
            tables = value(conn, "SELECT pg_database_size(current_database())")
        files = sum(file.stat().st_size for file in home.data.glob("pgsql_tmp_prefdb/*/*/*"))
        driver = resource.getrusage(resource.RUSAGE_CHILDREN)
        return [sum(postmaster.cpu_times()[2:4]), driver.ru_utime + driver.ru_stime, tables / 1e6, files / 1e6]

    before = used()
    for name, words in STEPS.items():
        command(db, *words)
        after = used()
        more = [new - old for old, new in zip(before, after, strict=True)]
        print("{}: server {:.1f} s, driver {:.1f} s, tables {:.1f} MB, cache files {:.1f} MB".format(name, *more))
        before = after
    with db.connect() as conn:
        print({name: value(conn, query) for name, query in COUNTS.items()})


if __name__ == "__main__":
    main()
