"""Read-only jobs on hot standbys. A standby takes a job only once it has replayed all that the job may read."""

import contextlib
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any

import psycopg

from prefdb import progress
from prefdb.database import Connection, Database, address, value

Work = Callable[[Connection], Any]
MAX_FAILURES = 3


@dataclass
class Task:
    """Offered to the primary and the standbys at once. Whoever claims it first does it."""

    work: Work
    position: str  # in the WAL
    preparation: Work | None
    result: Future[Any] = field(default_factory=Future)
    claim: Lock = field(default_factory=Lock)
    on_standby: bool = False

    def run(self, conn: Connection, on_standby: bool = False) -> bool:
        """Whether it was claimed here."""
        if not self.claim.acquire(blocking=False):
            return False
        self.on_standby = on_standby
        try:
            self.result.set_result(self.work(conn))
        except Exception as error:
            self.result.set_exception(error)
        return True


class Standby(Thread):
    """One connection. Nothing waits for it to end, as its server may hang."""

    def __init__(self, url: str, offers: SimpleQueue[Task | None]) -> None:
        super().__init__(daemon=True)
        self.url, self.done, self._offers = url, 0, offers
        self._conn: Connection | None = None
        self.start()

    def run(self) -> None:
        try:
            with Database(self.url).connect() as self._conn:
                self._serve(self._conn)
                self._conn.execute("SELECT _drop_cache('training')")  # it holds trips
        except psycopg.Error as error:
            reason = str(error).partition("\n")[0]
            progress.say(f"Going on without a connection to the worker at {address(self.url)}: {reason}")

    def cancel(self) -> None:
        if self._conn:
            with contextlib.suppress(psycopg.Error):
                self._conn.cancel_safe(timeout=1)

    def _serve(self, conn: Connection) -> None:
        prepared, failures = None, 0
        while task := self._offers.get():
            if not _catches_up(conn, task):
                continue
            if task.preparation and task.preparation is not prepared:
                (prepared := task.preparation)(conn)
            if not task.run(conn, on_standby=True):
                continue
            error = task.result.exception()
            self.done, failures = (self.done, failures + 1) if error else (self.done + 1, 0)
            # A conflict with replay cancels one query, and is no reason to leave.
            if error and (conn.broken or failures == MAX_FAILURES):
                raise psycopg.OperationalError(str(error))


def _catches_up(conn: Connection, task: Task) -> bool:
    """False if somebody else takes the task first."""
    replayed = "SELECT pg_is_in_recovery() AND pg_last_wal_replay_lsn() >= %s::pg_lsn"
    while not task.claim.locked():
        if value(conn, replayed, task.position):
            return True
        time.sleep(0.02)
    return False
