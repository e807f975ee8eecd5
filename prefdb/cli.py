"""The `prefdb` command."""

import sys

import click
import psycopg

from prefdb.commands import (
    demo,
    doctor,
    import_conditions,
    import_roads,
    import_trips,
    learn,
    models,
    report,
    server,
    terrain,
)
from prefdb.commands.common import db_option, json_option, worker_option
from prefdb.errors import PrefdbError


@click.group()
@click.version_option(package_name="prefdb")
@db_option
@json_option
def cli() -> None:
    """Learn from GPS trips how people choose their routes, and serve them in SQL."""


@cli.group("import")
def import_group() -> None:
    """Load roads, trips, weather or speeds."""


for command in (server.up, server.down, server.status, server.url, server.psql, server.init, doctor.doctor):
    cli.add_command(command)
for command in (demo.demo, learn.train, learn.evaluate, learn.tune, learn.simulate, models.group, terrain.terrain):
    cli.add_command(command)
cli.add_command(report.report)
import_group.add_command(import_roads.osm)
import_group.add_command(import_roads.network)
import_group.add_command(import_trips.trips)
import_group.add_command(import_conditions.weather)
import_group.add_command(import_conditions.speeds)
for command in (learn.train, learn.evaluate, learn.tune, import_roads.osm, import_trips.trips):
    worker_option(command)


def main() -> None:
    try:
        cli()
    except (PrefdbError, OSError) as error:
        sys.exit(f"Error: {error}")
    except psycopg.Error as error:
        report = error.diag
        lines = [report.message_primary or str(error), report.message_detail, report.message_hint]
        sys.exit("Error: " + "\n".join(line for line in lines if line))
