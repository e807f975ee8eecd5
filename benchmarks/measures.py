"""A row of the results, and how calls are timed."""

import contextlib
import re
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np


class Row(NamedTuple):
    """Times are seconds: the median, then the 99th percentile if there were enough runs for one."""

    work: str
    ours: Sequence[float]
    peer: str
    theirs: Sequence[float]
    target: float | None


class Figure(NamedTuple):
    """One with no peer."""

    name: str
    value: str


def compare(work: str, ours: Sequence[float], peer: str, theirs: Sequence[float], target: float | None) -> Row:
    return Row(work, spread(ours), peer, spread(theirs), target)


def spread(seconds: Sequence[float]) -> list[float]:
    return np.percentile(seconds, [50, 99] if len(seconds) >= 100 else [50]).tolist()


def duration(seconds: Sequence[float]) -> str:
    """A median, and in brackets any 99th percentile."""
    scale, unit = (1, "s") if seconds[0] >= 1 else (1e3, "ms") if seconds[0] >= 1e-4 else (1e6, "µs")
    median, *rest = (np.format_float_positional(scale * part, 3, fractional=False, trim="-") for part in seconds)
    return f"{median} {unit}" + "".join(f" ({part})" for part in rest)


def private_mb(pid: int) -> float:
    """A process's memory that is neither shared nor a file's. Linux only."""
    with contextlib.suppress(OSError):  # it may just have ended
        return sum(map(int, re.findall(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text()))) * 1024 / 1e6
    return 0


def timed(call: Callable[[Any], Any], inputs: Iterable[Any]) -> tuple[list[float], list[Any]]:
    """The seconds and the result of each call."""
    seconds, results = [], []
    for given in inputs:
        start = time.perf_counter()
        results.append(call(given))
        seconds.append(time.perf_counter() - start)
    return seconds, results
