"""The life of a model, for roads and terrain alike: drafted, then published in one transaction."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from psycopg.types.json import Jsonb

from prefdb.database import Connection, value

_open: list[int] = []  # drafts may nest


@contextmanager
def draft(conn: Connection, settings: Mapping[str, Any], area: str | None = None) -> Iterator[int]:
    """The id of a model that no route uses. Unless it has been published by the end, it is deleted.

    `conn` must hold the writer's lock, so any other draft is what a killed run left behind.
    """
    conn.execute("DELETE FROM model WHERE draft AND id <> ALL(%s::int[])", [_open])
    model = value(conn, "INSERT INTO model (area, settings) VALUES (%s, %s) RETURNING id", area, Jsonb(settings))
    _open.append(model)
    try:
        yield model
    finally:
        _open.remove(model)
        if not conn.broken:
            conn.execute("DELETE FROM model WHERE draft AND id = %s", [model])


def publish(conn: Connection, model: int, scores: Mapping[str, Any]) -> None:
    with conn.transaction():
        conn.execute("UPDATE model SET draft = false, scores = %s WHERE id = %s", [Jsonb(scores), model])
        conn.execute("SELECT publish_model(%s)", [model])
