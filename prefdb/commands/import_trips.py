"""`prefdb import trips`."""

from pathlib import Path

import click

from prefdb.commands.common import Result, command, database_url, open_database
from prefdb.database import Database
from prefdb.readers.options import ReadOptions, read_options
from prefdb.server.home import Home

dry_run_option = click.option("--dry-run", is_flag=True, help="Only read, and show how each file was understood.")


@command("trips")
@click.argument("files", nargs=-1, type=click.Path(path_type=Path))
@click.option("--query", metavar="SQL", help="Read a table or query of the same database.")
@dry_run_option
@read_options
def trips(files: tuple[Path, ...], query: str | None, dry_run: bool, options: ReadOptions) -> Result:
    """Store the GPS trips in FILES or folders, and match them to the roads."""
    from prefdb.trips import importing

    if not (files or query):
        raise click.UsageError("Name a file, or a table with --query.")
    if dry_run:
        return importing.dry_run(open_database() if query else existing_database(), files, options, query)
    return importing.import_trips(open_database(), files, options, query)


def existing_database() -> Database | None:
    """A dry run uses the map if there is one, but is no reason to install a server."""
    return open_database() if database_url() or Home().data.exists() else None
