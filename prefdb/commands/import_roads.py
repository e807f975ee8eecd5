"""`prefdb import osm` and `prefdb import network`."""

from pathlib import Path

import click

from prefdb import progress
from prefdb.commands.common import Result, command, open_database
from prefdb.readers.options import ReadOptions, read_options

timezone_option = click.option(
    "--timezone", "zone", metavar="ZONE", help="The map's time zone, as in Europe/Lisbon. Default: that of its centre."
)


@command("osm")
@click.argument("file", type=click.Path(path_type=Path))
@timezone_option
def osm(file: Path, zone: str | None) -> Result:
    """Load roads from an OpenStreetMap file (PBF or XML), in place of the present map."""
    from prefdb.roads.importing import import_osm

    return import_osm(open_database(), file, zone)


@command("network")
@click.argument("source")
@click.option("--nodes", metavar="SOURCE", help="The nodes' places, for edges that have no geometry.")
@timezone_option
@read_options
def network(source: str, nodes: str | None, zone: str | None, options: ReadOptions) -> Result:
    """Load roads from a line layer, an edge CSV, or a table or query, in place of the present map."""
    from prefdb.roads.edges import read_network
    from prefdb.roads.importing import import_roads

    db = open_database()
    with progress.step("Reading the edges"):
        roads = read_network(db.url, source, nodes, options)
    return import_roads(db, roads, source, zone)


_ABOUT_TRIPS = {"driver", "file_timezone", "date_order", "time_unit", "fix_interval", "units"}
network.params = [param for param in network.params if param.name not in _ABOUT_TRIPS]
