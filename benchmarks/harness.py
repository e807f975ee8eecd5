"""What every benchmark shares: the data, a scratch database, and running prefdb as a user would."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import click

from prefdb.database import Database
from prefdb.server.home import Home

DATA = Path(__file__).parents[2] / "shared" / "data"
PORTO, PORTO_TRIPS = DATA / "porto/porto.osm.pbf", DATA / "porto/trips.csv.gz"
CACHE = Path(os.environ.get("PREFDB_BENCH_CACHE") or Path(__file__).parents[1] / ".bench_cache")


class Done(NamedTuple):
    result: dict[str, Any]
    seconds: float
    peak_gb: float


@contextmanager
def scratch() -> Iterator[Database]:
    """An empty database on a server of its own."""
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        try:
            yield Database.embedded(home)
        finally:
            home.stop()


def command(db: Database, *args: Any) -> Done:
    start = time.perf_counter()
    line = [sys.executable, "-m", "prefdb", "--db", db.url, "--json", *map(str, args)]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"prefdb {args[0]} failed")
    return Done(json.loads(output), time.perf_counter() - start, usage.ru_maxrss / 1e6)


def import_porto(db: Database) -> None:
    command(db, "import", "osm", PORTO)
    command(db, "import", "trips", PORTO_TRIPS)


def run_parts(description: str, parts: Mapping[str, Callable[[Database], None]]) -> None:
    """A command line that runs the parts it is given, or all, each in a scratch database."""

    @click.command(help=description)
    @click.argument("chosen", nargs=-1, type=click.Choice(parts))
    def main(chosen: tuple[str, ...]) -> None:
        if not DATA.is_dir():
            sys.exit("Skipped: ../shared/data is absent")
        for name in chosen or parts:
            with scratch() as db:
                parts[name](db)

    main()
