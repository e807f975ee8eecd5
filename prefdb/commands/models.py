"""models list, compare, publish and delete."""

import click

from prefdb.commands.common import Result, command, open_database
from prefdb.database import Connection, rows, value
from prefdb.errors import PrefdbError


@click.group("models")
def group() -> None:
    """List, compare, roll back and delete models."""


@command("list")
def list_models() -> Result:
    """Show every stored model."""
    with open_database().connect() as conn:
        query = """
            SELECT id, area, published, date_trunc('second', created_at) AS created_at, scores -> 'trips' AS trips,
                   scores -> 'clusters' AS clusters,
                   (SELECT min(value::float8) FROM jsonb_each_text(scores -> 'validation')) AS validation_distance
            FROM model WHERE NOT draft ORDER BY id"""
        return {"models": rows(conn, query)}


@command("compare")
@click.argument("one", type=int)
@click.argument("other", type=int)
def compare(one: int, other: int) -> Result:
    """Show how two road models differ: in settings, weights, and the routes they give the latest trips."""
    from prefdb.learning import comparison

    with open_database().connect() as conn:
        for model in (one, other):
            _require(conn, model, "AND area IS NULL")
        return comparison.compare(conn, one, other)


@command("publish")
@click.argument("model", type=int)
def publish(model: int) -> Result:
    """Make routing use MODEL, for example an earlier one."""
    with open_database().writer() as conn:
        conn.execute("SELECT publish_model(%s)", [model])
    return {"published": model}


@command("delete")
@click.argument("model", type=int)
def delete(model: int) -> Result:
    """Delete a model that is not the published one."""
    with open_database().writer() as conn:
        _require(conn, model)
        if not conn.execute("DELETE FROM model WHERE id = %s AND NOT published", [model]).rowcount:
            raise PrefdbError(f"Model {model} is the published one. Publish another first.")
    return {"deleted": model}


def _require(conn: Connection, model: int, condition: str = "") -> None:
    if not value(conn, f"SELECT 1 FROM model WHERE id = %s AND NOT draft {condition}", model):
        raise PrefdbError(f"There is no such model as {model}. `prefdb models list` shows those there are.")


for _command in (list_models, compare, publish, delete):
    group.add_command(_command)
