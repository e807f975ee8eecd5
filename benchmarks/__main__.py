"""Runs prefdb beside its peers and writes the tables of docs/benchmarks.md."""

import os
import sys
from pathlib import Path

import click

from benchmarks.harness import CACHE, DATA

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "plpy"))
os.environ.setdefault("PREFDB_KERNEL_CACHE", str(ROOT / ".kernel_cache"))

from benchmarks import connections, engine, matching, pages, routing, size  # noqa: E402
from benchmarks.measures import Figure, Row, duration  # noqa: E402
from benchmarks.workload import MAPS, REAL, Workload  # noqa: E402
from prefdb.server.home import Home  # noqa: E402

PAGE = "benchmarks.md"
PARTS = {
    "engine": engine.measure,
    "dijkstra": routing.dijkstra,
    "single": routing.single,
    "batches": routing.batches,
    "matrix": routing.matrix,
    "size": size.measure,
    "connections": connections.measure,
    "matching": matching.speed,
}


def record(map_name: str, result: Figure | Row) -> None:
    if isinstance(result, Figure):
        pages.update(PAGE, "figures", [result.name], {1 + MAPS.index(map_name): result.value})
        return
    ratio = result.theirs[0] / result.ours[0]
    verdict = f"{result.target}x" + ("" if ratio >= result.target else ", missed") if result.target else ""
    cells = [duration(result.ours), duration(result.theirs), f"{ratio:.1f}x", verdict]
    pages.update(PAGE, map_name, [result.work, result.peer], dict(enumerate(cells, 2)))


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
                        record(name, result)
    finally:
        home.stop()


main()
