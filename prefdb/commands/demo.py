"""demo."""

import shlex
import sys
from pathlib import Path

import click

from prefdb.commands.common import Result, command, open_database, show

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _show(result: Result) -> None:
    off_road = result["off_road"]
    methods = {
        name: {key: mean for key, mean in scores.items() if key != "ci95"} for name, scores in result["methods"].items()
    }
    show({name: result[name] for name in ("map", "trips", "clusters")})
    show({"on_unseen_trips": methods, "same_ends,_two_drivers": result["same_ends_two_drivers"]})
    show({"off-road,_on_generated_terrain": off_road["routes"]})
    click.echo(f"report: {result['report']}\n\nTry it:")
    program = [sys.argv[0] if sys.argv[0].endswith("prefdb") else "prefdb"]
    psql = shlex.join([*program, *(["--db", result["database"]] if result["database"] else []), "psql"])
    for query in (*result["queries"], off_road["query"]):
        plain = not set(query) & set('"$`\\!')
        click.echo(f"""  {psql} -c {f'"{query}"' if plain else shlex.quote(query)}""")


@command("demo", show=_show)
@click.option("--osm", type=_FILE, help="A real map, in place of the generated town.")
@click.option("--trips", type=_FILE, help="Real trips on that map, in place of simulated ones.")
@click.option(
    "-o",
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    default="prefdb-demo.html",
    show_default=True,
    help="Where to write the report.",
)
def demo(osm: Path | None, trips: Path | None, report: Path) -> Result:
    """Import, train, evaluate, and show two drivers getting different routes."""
    if trips and not osm:
        raise click.UsageError("--trips needs the map that they were driven on: add --osm FILE.")
    db = open_database()
    from prefdb.demo import tour

    return tour.run(db, osm, trips, report)
