"""`prefdb import weather` and `prefdb import speeds`."""

from pathlib import Path

import click

from prefdb.commands.common import Result, command, open_database
from prefdb.commands.import_trips import dry_run_option, existing_database
from prefdb.readers.options import ReadOptions, read_options


@command("weather")
@click.argument("file", type=click.Path(path_type=Path))
@dry_run_option
@read_options
def weather(file: Path, dry_run: bool, options: ReadOptions) -> Result:
    """Store hourly or daily weather, in place of any for the same periods."""
    from prefdb.trips.weather import import_weather

    return import_weather(existing_database() if dry_run else open_database(), file, options, dry_run)


@command("speeds")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--replace", is_flag=True, help="Also remove the speeds of roads that are not in FILE.")
@dry_run_option
@read_options
def speeds(file: Path, replace: bool, dry_run: bool, options: ReadOptions) -> Result:
    """Store speeds by road and time of day, and attach them to the map."""
    from prefdb.trips import speeds

    if dry_run:
        return speeds.dry_run(existing_database(), file, options)
    return speeds.import_speeds(open_database(), file, options, replace)
