"""A row of the results, and how calls are timed."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np


class Row(NamedTuple):
    """Times are seconds: the median, then the 99th percentile if there were enough runs for one."""

    work: str
    ours: Sequence[float]
    peer: str
    theirs: Sequence[float]
    target: float | None


def compare(
    work: str, ours: Sequence[float], peer: str, theirs: Sequence[float], target: float | None
) -> Row:
    return Row(work, _spread(ours), peer, _spread(theirs), target)


def _spread(seconds: Sequence[float]) -> list[float]:
    return np.percentile(seconds, [50, 99] if len(seconds) >= 100 else [50]).tolist()


def timed(call: Callable[[Any], Any], inputs: Iterable[Any]) -> tuple[list[float], list[Any]]:
    """The seconds and the result of each call."""
    seconds, results = [], []
    for given in inputs:
        start = time.perf_counter()
        results.append(call(given))
        seconds.append(time.perf_counter() - start)
    return seconds, results
