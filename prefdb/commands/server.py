"""up, down, status, url, psql and init."""

import os
import shutil

import click

from prefdb.commands.common import Result, command, database_url, db_option, open_database, show
from prefdb.database import Database, rows
from prefdb.server.home import DATABASE, Home

_CONTENTS = """
    SELECT (SELECT source FROM map) AS map, (SELECT is_demo FROM map) AS demo, (SELECT timezone FROM map),
           (SELECT count(*) FROM arc) AS arcs,
           (SELECT coalesce(json_object_agg(status, trips ORDER BY trips DESC), '{}')
            FROM (SELECT CASE WHEN simulated THEN 'simulated' ELSE status END AS status, count(*) AS trips
                  FROM trip GROUP BY 1) statuses) AS trips,
           (SELECT count(DISTINCT driver) FROM trip WHERE NOT simulated) AS drivers,
           (SELECT count(*) FROM model WHERE NOT draft) AS models,
           (SELECT id FROM model WHERE published AND area IS NULL) AS published_model,
           ARRAY(SELECT name FROM terrain_area ORDER BY name) AS terrain_areas,
           pg_size_pretty(pg_database_size(current_database())) AS size"""


def _show_up(result: Result) -> None:
    show(result)
    if "connection" in result:
        click.echo(
            "Metabase and QGIS take host, port, database, user and password. Superset takes the connection's url."
        )


@command("up", show=_show_up)
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    help="From now on also listen on this loopback port, for a login that may read drivers and trips.",
)
@click.option("--no-port", is_flag=True, help="Close that port again.")
def up(port: int | None, no_port: bool) -> Result:
    """Start the embedded server, installing it if needed."""
    if port and no_port:
        raise click.UsageError("Give --port or --no-port, not both.")
    home = Home()
    if port or no_port:
        home.open_port(port)
    db = Database.embedded(home)
    result = {"running": True, "home": home.path, "url": db.url}
    if not home.tcp:
        return result
    with db.connect() as conn:
        home.tcp.admit(conn)
    return result | {"connection": home.tcp.details(DATABASE)}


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
    db = open_database()
    server = {"home": home.path, "port": home.tcp and home.port} if db.home else {}
    with db.connect() as conn:
        return {"running": True, **server, **rows(conn, _CONTENTS)[0]}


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
    # For the user's own server, their own client spares a download.
    program = (not db.home and shutil.which("psql")) or str(Home().runtime.program("psql"))
    os.execv(program, [program, "--dbname", db.url, *args])


@command("init")
def init() -> Result:
    """Install or upgrade the schema."""
    from prefdb import schema

    given = database_url()
    schema.install(Database(given) if given else open_database())
    return {"schema": "up to date"}
