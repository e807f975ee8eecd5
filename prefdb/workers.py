"""Spreading work over several connections, as each backend uses one core."""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, Self, TypeVar

import psycopg

from prefdb import progress
from prefdb.database import Connection, Database, address, cores, value
from prefdb.standbys import Standby, Task, Work

Job = TypeVar("Job")
Result = TypeVar("Result")
PATIENCE_S = 10.0  # with a standby, beyond three times the primary's longest job


class Workers:
    def __init__(self, db: Database) -> None:
        self._connections = [db.connect() for _ in range(cores())]
        self._idle: SimpleQueue[Connection] = SimpleQueue()
        for conn in self._connections:
            self._idle.put(conn)
        self._threads = ThreadPoolExecutor(len(self._connections))
        self._offers: SimpleQueue[Task | None] = SimpleQueue()
        self._standbys = [Standby(url, self._offers) for url in db.standbys for _ in self._connections]
        self._preparation: Work | None = None
        self._longest = 0.0

    def __len__(self) -> int:
        return len(self._connections) + len(self._standbys)

    def map(self, work: Callable[[Connection, Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """Run each job on whichever of the primary's connections is free. Results keep the jobs' order."""
        return self._threads.map(self._on_primary, (_bind(work, job) for job in jobs))

    def spread(self, work: Callable[[Connection, Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """The same for jobs that only read, on standbys too. A job may run twice."""
        position = self._standbys and self._on_primary(lambda conn: value(conn, "SELECT pg_current_wal_flush_lsn()"))
        if not position:
            yield from self.map(work, jobs)
            return
        waiting: deque[Task] = deque()
        try:
            for job in jobs:
                waiting.append(task := Task(_bind(work, job), position, self._preparation))
                if any(standby.is_alive() for standby in self._standbys):
                    self._offers.put(task)
                self._submit(task.run)
                if len(waiting) > 2 * len(self):
                    yield self._collect(waiting.popleft())
            while waiting:
                yield self._collect(waiting.popleft())
        finally:
            for task in waiting:
                task.claim.acquire(blocking=False)

    def each(self, work: Work) -> None:
        """Prepare every connection for the jobs that follow. A standby's is prepared before its next job."""
        list(self._threads.map(work, self._connections))
        self._preparation = work

    def _collect(self, task: Task) -> Any:
        """What a standby fails at, or takes too long over, the primary does."""
        while not wait([task.result], PATIENCE_S + 3 * self._longest).done and not task.on_standby:
            pass
        if task.on_standby and (not task.result.done() or task.result.exception()):
            return self._submit(task.work).result()
        return task.result.result()

    def _submit(self, work: Work) -> Future[Any]:
        return self._threads.submit(self._on_primary, work)

    def _on_primary(self, work: Work) -> Any:
        conn, start = self._idle.get(), time.monotonic()
        try:
            return work(conn)
        finally:
            self._longest = max(self._longest, time.monotonic() - start)
            self._idle.put(conn)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        if error:
            for conn in self._connections:
                with suppress(psycopg.Error):
                    conn.cancel_safe()
        self._threads.shutdown()
        for conn in self._connections:
            conn.close()
        self._dismiss_standbys(bool(error))

    def _dismiss_standbys(self, at_once: bool) -> None:
        done: Counter[str] = Counter()
        for standby in self._standbys:
            self._offers.put(None)
            if at_once:
                standby.cancel()
        for standby in self._standbys:
            standby.join(1)
            done[address(standby.url)] += standby.done
        for name, count in (+done).items():
            progress.say(f"The worker at {name} did {count:,} jobs")


def _bind(work: Callable[[Connection, Job], Result], job: Job) -> Work:
    return lambda conn: work(conn, job)
