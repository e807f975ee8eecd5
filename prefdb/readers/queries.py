"""A table or query of the database, read as if it were a file."""

import re

import psycopg

from prefdb.readers.files import File, failing_as, gather


def is_query(source: str) -> bool:
    return bool(re.match(r"\s*((select|with|table|values)(?![\w./-])|\(|--|/\*)", source, re.I))


def export(url: str, source: str) -> File:
    """As CSV, on a read-only connection that has the user's own search path."""
    name = query = source.strip().rstrip("; \n")
    with psycopg.connect(url) as conn, conn.cursor() as cursor:
        cursor.execute("SET LOCAL transaction_read_only = on; SET LOCAL DateStyle = ISO")
        if is_query(source):
            name = "the query"
        else:
            with failing_as(f"There is no file or table {name} ({{}}). Check the name.", psycopg.Error):
                query = cursor.execute("SELECT 'TABLE ' || %s::regclass", [name]).fetchall()[0][0]
        with (
            failing_as("The table or query cannot be read ({}). Try it in psql.", psycopg.Error),
            cursor.copy(f"COPY ({query}\n) TO STDOUT (FORMAT csv, HEADER, ENCODING 'UTF8')") as copy,
        ):
            return File(name, gather(name, copy))
