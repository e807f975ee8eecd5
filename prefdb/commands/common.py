"""What every command shares: --db, --json, and how a result is printed."""

import functools
import json
import os
from collections.abc import Callable, Mapping
from typing import Any

import click
from rich.console import Console
from rich.table import Table

from prefdb.database import Database

Result = Mapping[str, Any]


def _remember(context: click.Context, option: click.Parameter, given: Any) -> None:
    if given:
        context.meta[f"prefdb.{option.name}"] = given


# Remembered in the context, so they may stand before or after the command's name.
db_option = click.option(
    "--db", metavar="URL", expose_value=False, callback=_remember,
    help="The database to use. Default: PREFDB_URL, else the embedded server.",
)  # fmt: skip
json_option = click.option(
    "--json", is_flag=True, expose_value=False, callback=_remember, help="Print the result as one JSON object."
)
worker_option = click.option(
    "--worker", metavar="URL", multiple=True, expose_value=False, callback=_remember,
    help="A hot standby that shares matching and pathfinding. Repeatable.",
)  # fmt: skip


def database_url() -> str | None:
    return click.get_current_context().meta.get("prefdb.db") or os.environ.get("PREFDB_URL") or None


def open_database() -> Database:
    db, standbys = Database.open(database_url()), click.get_current_context().meta.get("prefdb.worker")
    return db.with_standbys(standbys) if standbys else db


def show(result: Result) -> None:
    """Print a result for people: a line for each value, a table for each list of rows."""
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    for key, item in result.items():
        label = key.replace("_", " ")
        if isinstance(item, Mapping) and item and all(isinstance(row, Mapping) for row in item.values()):
            item = [{"": name, **row} for name, row in item.items()]
        if isinstance(item, list) and item and isinstance(item[0], Mapping):
            columns = list(dict.fromkeys(column for row in item for column in row))
            table = Table(*(column.replace("_", " ") for column in columns), box=None, padding=(0, 0, 0, 2))
            for row in item:
                table.add_row(*(_text(row.get(column)) for column in columns))
            console.print(f"{label}:")
            Console(markup=False, highlight=False, emoji=False, width=200).print(table)
        elif isinstance(item, Mapping) and item:
            console.print(f"{label}:", *(f"  {name}: {_text(part)}" for name, part in item.items()), sep="\n")
        else:
            console.print(f"{label}: {_text(item)}")


def _text(item: Any) -> str:
    if isinstance(item, Mapping):
        return ", ".join(f"{name} {_text(part)}" for name, part in item.items()) or "none"
    if isinstance(item, list):
        return ", ".join(map(_text, item)) or "none"
    if isinstance(item, float):
        return f"{item:.3g}" if abs(item) < 100 else f"{item:.0f}"
    return "-" if item is None else str(item)


def command(name: str, show: Callable[[Result], None] = show) -> Callable[[Callable[..., Result]], click.Command]:
    """Make a command of a function that returns its result. One whose `ok` is false exits with status 1."""

    def decorate(function: Callable[..., Result]) -> click.Command:
        @functools.wraps(function)
        def run(**options: Any) -> None:
            result = function(**options)
            if click.get_current_context().meta.get("prefdb.json"):
                click.echo(json.dumps(result, default=str))
            else:
                show(result)
            if result.get("ok") is False:
                click.get_current_context().exit(1)

        return click.command(name)(db_option(json_option(run)))

    return decorate
