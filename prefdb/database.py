"""Connections to the database that a command works on."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg.rows import dict_row

from prefdb import bundled, progress
from prefdb.errors import PrefdbError
from prefdb.server.home import DATABASE, Home

Connection = psycopg.Connection[tuple[Any, ...]]
MAX_CORES = 8
_WRITER_LOCK = 0x70726566


@dataclass(frozen=True)
class Database:
    url: str
    home: Home | None = None

    @classmethod
    def embedded(cls, home: Home, name: str = DATABASE) -> "Database":
        """A database of the embedded server, installed, started and upgraded as needed."""
        home.start()
        home.create_database(name)
        db = cls(home.url(name), home)
        if not db.is_current():
            from prefdb import schema

            schema.install(db)
        return db

    @classmethod
    def open(cls, url: str | None) -> "Database":
        if not url:
            return cls.embedded(Home())
        db = cls(url)
        if not db.is_current():
            raise PrefdbError("This release of prefdb is not installed in that database. Run `prefdb init`.")
        return db

    def connect(self) -> Connection:
        """In autocommit mode: a step that must be whole opens its own `conn.transaction()`."""
        conn = psycopg.connect(self.url, autocommit=True, application_name="prefdb")
        conn.execute("""
            SELECT set_config('search_path', concat_ws(', ', 'prefdb',
                                  string_agg(DISTINCT extnamespace::regnamespace::text, ', '), 'pg_temp'), false),
                   set_config('jit', 'off', false),
                   set_config('work_mem', '128MB', false),
                   set_config('client_connection_check_interval', '1s', false)
            FROM pg_extension WHERE extname IN ('postgis', 'pgrouting')""")
        return conn

    @contextmanager
    def writer(self) -> Iterator[Connection]:
        """A connection for changing data. Imports and training runs queue here, one at a time."""
        with self.connect() as conn:
            if not value(conn, "SELECT pg_try_advisory_lock(%s)", _WRITER_LOCK):
                with progress.step("Waiting for another import or training run to finish"):
                    conn.execute("SELECT pg_advisory_lock(%s)", [_WRITER_LOCK])
            yield conn

    def is_current(self) -> bool:
        with psycopg.connect(self.url) as conn:
            installed = value(conn, "SELECT to_regprocedure('prefdb._release()') IS NOT NULL")
            return installed and value(conn, "SELECT prefdb._release()") == bundled.release_digest()


def cores() -> int:
    """How many connections to work with at once."""
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(available or 1, MAX_CORES)


def value(conn: Connection, query: str, *params: Any) -> Any:
    """The first column of the first row, or None."""
    row = conn.execute(query, params or None).fetchone()
    return row[0] if row else None


def rows(conn: Connection, query: str, *params: Any) -> list[dict[str, Any]]:
    return conn.cursor(row_factory=dict_row).execute(query, params or None).fetchall()
