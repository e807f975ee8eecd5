"""What the benchmarks of learning share: scratch databases, and writing their results into the docs."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import click

from prefdb.database import Database
from prefdb.server.home import Home

DOCS = Path(__file__).parents[1] / "docs"
DATA = Path(__file__).parents[2] / "shared" / "data"
PORTO = DATA / "porto/porto.osm.pbf"
PORTO_TRIPS = DATA / "porto/trips.csv.gz"


class Done(NamedTuple):
    result: dict
    seconds: float
    peak_gb: float


@contextmanager
def scratch():
    """An empty database on a server of its own."""
    if not DATA.is_dir():
        sys.exit("Skipped: ../shared/data is absent")
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        try:
            yield Database.embedded(home)
        finally:
            home.stop()


def command(db, *args):
    """Run prefdb as a user would."""
    start = time.perf_counter()
    line = [sys.executable, "-m", "prefdb", "--db", db.url, "--json", *map(str, args)]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"prefdb {args[0]} failed")
    return Done(json.loads(output), time.perf_counter() - start, usage.ru_maxrss / 1e6)


def table(header, rows):
    cells = [[f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *cells))


def write(page, name, text):
    """Replace what stands between `<!-- name -->` and `<!-- end -->` on a page of the docs."""
    print(f"{name}:\n{text}\n", flush=True)
    path = DOCS / page
    path.write_text(
        re.sub(
            rf"(?s)(<!-- {name} -->\n).*?(<!-- end -->)",
            lambda found: f"{found[1]}{text}\n{found[2]}",
            path.read_text(),
        )
    )


def run_parts(description, parts):
    """A command line that runs the parts it is given, or all."""

    @click.command(help=description)
    @click.argument("chosen", nargs=-1, type=click.Choice(parts))
    def main(chosen):
        for name in chosen or parts:
            parts[name]()

    main()
