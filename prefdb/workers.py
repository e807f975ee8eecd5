"""Spreading work over several connections, as each backend uses one core."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import Self, TypeVar

from prefdb.database import Connection, Database, cores

Job = TypeVar("Job")
Result = TypeVar("Result")


class Workers:
    def __init__(self, db: Database) -> None:
        self._connections = [db.connect() for _ in range(cores())]
        self._idle: SimpleQueue[Connection] = SimpleQueue()
        for conn in self._connections:
            self._idle.put(conn)
        self._threads = ThreadPoolExecutor(len(self._connections))

    def __len__(self) -> int:
        return len(self._connections)

    def map(self, work: Callable[[Connection, Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """Run each job on whichever connection is free. Results come in the order of the jobs."""

        def run(job: Job) -> Result:
            conn = self._idle.get()
            try:
                return work(conn, job)
            finally:
                self._idle.put(conn)

        return self._threads.map(run, jobs)

    def each(self, work: Callable[[Connection], Result]) -> list[Result]:
        """Run something once on every connection."""
        return list(self._threads.map(work, self._connections))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        if error:
            for conn in self._connections:
                conn.cancel_safe()
        self._threads.shutdown()
        for conn in self._connections:
            conn.close()
