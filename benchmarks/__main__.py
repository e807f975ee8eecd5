"""Runs prefdb beside its peers and writes the tables of docs/benchmarks.md."""

import os
import sys
from pathlib import Path

import click

from benchmarks.peers import CACHE

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "plpy"))
os.environ.setdefault("PREFDB_KERNEL_CACHE", str(ROOT / ".kernel_cache"))

from benchmarks import connections, engine, matching, routing, size, tables  # noqa: E402
from benchmarks.measures import Figure, Row, compare, duration  # noqa: E402
from benchmarks.workload import DATA, MAPS, REAL, Workload  # noqa: E402
from prefdb.commands.common import show  # noqa: E402
from prefdb.server.home import Home  # noqa: E402


def match(work: Workload) -> list[Figure | Row]:
    """Accuracy is only printed: docs/trips.md holds it."""
    found = matching.measure(work.home)
    show(found)
    ours, theirs = ([1000 / found["fixes_a_second"][name]] for name in ("prefdb", "fastmm"))
    return [
        compare("`match_track`, 1,000 fixes", ours, "fastmm", theirs, 2),
        Figure("`prefdb import trips`, all cores", duration([found["import"]["lz4"]["seconds"]])),
    ]


PARTS = {
    "engine": engine.measure,
    "dijkstra": routing.dijkstra,
    "single": routing.single,
    "batches": routing.batches,
    "matrix": routing.matrix,
    "size": size.measure,
    "connections": connections.measure,
    "matching": match,
}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--map", "maps", multiple=True, type=click.Choice(MAPS), default=MAPS, help="Default: all.")
def main(parts: tuple[str, ...], maps: tuple[str, ...]) -> None:
    home = Home(CACHE / "home")
    try:
        for name in maps:
            if name in REAL and not DATA.is_dir():
                click.echo(f"Skipping {name}: ../shared/data is absent", err=True)
                continue
            work = Workload(home, name)
            for part in parts or PARTS:
                if (name != "largest" or part == "size") and (name == "porto" or part != "matching"):
                    for result in PARTS[part](work):
                        click.echo(f"{name}: {tables.record(ROOT / 'docs/benchmarks.md', name, result)}")
    finally:
        home.stop()


main()
