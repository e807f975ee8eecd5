"""The maps that benchmarks run on, each in a database of its own with a trained model and its trips' requests."""

import functools
from pathlib import Path
from typing import Any

from benchmarks.harness import CACHE, DATA, PORTO, PORTO_TRIPS, command
from prefdb.database import Database, value
from prefdb.demo.town import write_town
from prefdb.server.home import Home

REAL = {"porto": PORTO, "mannheim": DATA / "osm/rnv-mannheim.osm.pbf"}
GENERATED = {"tenfold": 850_000, "largest": 2_000_000}
MAPS = (*REAL, *GENERATED)
SIMULATED_TRIPS = 3000
_REQUESTS = """
    CREATE TABLE public.request AS
    SELECT row_number() OVER (ORDER BY md5(id::text)) AS id, driver, origin, destination, started_at AS depart_at
    FROM trip WHERE status = 'matched';
    ALTER TABLE public.request ADD PRIMARY KEY (id)"""


def osm_file(name: str) -> Path:
    path = REAL.get(name, CACHE / f"{name}.osm.pbf")
    if name in GENERATED and not path.exists():
        CACHE.mkdir(exist_ok=True)
        write_town(CACHE / "draft.osm.pbf", size=GENERATED[name]).rename(path)
    return path


class Workload:
    def __init__(self, home: Home, name: str) -> None:
        self.home, self.name, self.osm = home, name, osm_file(name)

    @functools.cached_property
    def db(self) -> Database:
        """Made once, and kept for later runs. Porto has real trips; the others' are simulated."""
        db = Database.embedded(self.home, self.name)
        with db.connect() as conn:
            if not value(conn, "SELECT to_regclass('public.request')"):
                command(db, "import", "osm", self.osm)
                if self.name == "porto":
                    command(db, "import", "trips", PORTO_TRIPS)
                    command(db, "train")
                else:
                    command(db, "simulate", "--trips", SIMULATED_TRIPS, "--preferences", 3)
                    command(db, "train", "--clusters", 3, "--iterations", 400, "--road-rounds", 4)
                conn.execute(_REQUESTS)
                conn.execute("VACUUM ANALYZE")
        return db

    @functools.cached_property
    def segments(self) -> int:
        with self.db.connect() as conn:
            return value(conn, "SELECT count(*) FROM arc WHERE twin IS NULL OR id < twin")

    def requests(self, count: int | None = None) -> list[tuple[Any, ...]]:
        """The driver, four coordinates and the departure of some trips."""
        with self.db.connect() as conn:
            return conn.execute(
                """SELECT driver, ST_X(origin), ST_Y(origin), ST_X(destination), ST_Y(destination), depart_at
                   FROM request ORDER BY id LIMIT %s""",
                [count],
            ).fetchall()
