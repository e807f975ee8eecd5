"""`prefdb import osm` and `prefdb import network`."""

from pathlib import Path

import click

from prefdb.commands.common import Result, command, open_database

timezone_option = click.option(
    "--timezone",
    metavar="ZONE",
    help="The map's time zone, as in Europe/Lisbon. Default: that of its centre.",
)


@command("osm")
@click.argument("file", type=click.Path(path_type=Path))
@timezone_option
def osm(file: Path, timezone: str | None) -> Result:
    """Load roads from an OpenStreetMap file (PBF or XML), in place of the present map."""
    from prefdb.roads.importing import import_osm

    return import_osm(open_database(), file, timezone)
