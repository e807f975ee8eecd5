"""report."""

from pathlib import Path

import click

from prefdb.commands.common import Result, command, open_database

TRIPS_OF_DRIVERS = 20


@command("report")
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, writable=True, path_type=Path), default="prefdb-report.html",
    show_default=True, help="The page to write.",
)  # fmt: skip
@click.option("--trips", type=click.IntRange(0, 1000), help="Also show so many of the latest trips: personal data.")
@click.option(
    "--driver", "drivers", metavar="ID", multiple=True,
    help=f"Show only this driver's trips, by default {TRIPS_OF_DRIVERS}. Repeatable.",
)  # fmt: skip
def report(output: Path, trips: int | None, drivers: tuple[str, ...]) -> Result:
    """Write one HTML page of maps, preferences and scores, which needs no network."""
    from prefdb.report import write_report

    return write_report(open_database(), output, TRIPS_OF_DRIVERS * bool(drivers) if trips is None else trips, drivers)
