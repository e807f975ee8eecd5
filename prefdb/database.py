"""Connections to the database that a command works on."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import dict_row

from prefdb import bundled, progress
from prefdb.errors import PrefdbError
from prefdb.server.home import DATABASE, Home

Connection = psycopg.Connection[tuple[Any, ...]]
MAX_CORES = 8
_WRITER_LOCK = 0x70726566  # forget_driver takes it too


@dataclass(frozen=True)
class Database:
    url: str
    home: Home | None = None
    standbys: tuple[str, ...] = ()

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

    def with_standbys(self, urls: Sequence[str]) -> "Database":
        """One that is down is left out. Any other server would give wrong answers, and is refused."""
        identity = "SELECT system_identifier, current_database(), %s FROM pg_control_system()"
        with self.connect() as conn:
            expected = conn.execute(identity % "true").fetchone()
        usable = []
        for url in urls:
            try:
                with psycopg.connect(url, connect_timeout=5) as conn:
                    found = conn.execute(identity % "pg_is_in_recovery()").fetchone()
            except psycopg.OperationalError as error:
                progress.say(f"Going on without the worker at {address(url)}: {error}")
                continue
            if found != expected:
                raise PrefdbError(f"The worker at {address(url)} is not a hot standby of this database.")
            usable.append(url)
        return replace(self, standbys=tuple(usable))

    def connect(self) -> Connection:
        """In autocommit mode: a step that must be whole opens its own `conn.transaction()`."""
        conn = psycopg.connect(self.url, autocommit=True, application_name="prefdb")
        conn.execute("""
            SELECT set_config('search_path', concat_ws(', ', 'prefdb',
                                  string_agg(DISTINCT extnamespace::regnamespace::text, ', '), 'pg_temp'), false),
                   -- Standbys receive only what is flushed.
                   set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'local'), false),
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
            try:
                installed = value(conn, "SELECT to_regprocedure('prefdb._release()') IS NOT NULL")
            except psycopg.errors.InsufficientPrivilege:
                raise PrefdbError(
                    f"The role {conn.info.user} may not use prefdb. Grant it prefdb_analyst or prefdb_loader."
                ) from None
            return installed and value(conn, "SELECT prefdb._release()") == bundled.release_digest()


def address(url: str) -> str:
    """For messages: a URL may hold a password."""
    parts = conninfo_to_dict(url)
    return f"{parts.get('host', 'localhost')}:{parts.get('port', 5432)}"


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
