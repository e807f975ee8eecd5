"""up, down, status, url, psql and init."""

import os

import click

from prefdb.commands.common import Result, command, database_url, db_option, open_database
from prefdb.database import Database
from prefdb.server.home import Home


@command("up")
def up() -> Result:
    """Start the embedded server, installing it if needed."""
    home = Home()
    return {"running": True, "home": home.path, "url": Database.embedded(home).url}


@command("down")
def down() -> Result:
    """Stop the embedded server. Its data stays."""
    home = Home()
    home.stop()
    return {"running": home.is_running(), "home": home.path}


@command("status")
def status() -> Result:
    """Say whether the server runs, and what it holds."""
    home = Home()
    if not database_url() and not home.is_running():
        return {"running": False, "home": home.path}
    open_database()
    return {"running": True, "home": home.path}


@command("url", show=lambda result: click.echo(result["url"]))
def url() -> Result:
    """Print the database's libpq URL."""
    return {"url": open_database().url}


@click.command("psql", context_settings={"ignore_unknown_options": True})
@db_option
@click.argument("args", nargs=-1, type=click.UNPROCESSED)
def psql(args: tuple[str, ...]) -> None:
    """Open psql on the database, passing ARGS on."""
    db = open_database()
    program = str((db.home or Home()).runtime.program("psql"))
    os.execv(program, [program, "--dbname", db.url, *args])


@command("init")
def init() -> Result:
    """Install or upgrade the schema."""
    from prefdb import schema

    given = database_url()
    schema.install(Database(given) if given else open_database())
    return {"schema": "up to date"}
