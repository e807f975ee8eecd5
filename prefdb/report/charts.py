"""Scales for the charts, which page/charts.html draws."""

import math
from collections.abc import Sequence
from typing import Any


def ticks(highest: float, whole: bool = False) -> list[float]:
    """Round numbers from 0 up to at least `highest`."""
    highest = highest or 1
    unit = 10 ** math.floor(math.log10(highest / 4))
    step = next(unit * times for times in (1, 2, 5, 10) if 4 * unit * times >= highest)
    step = max(step, 1) if whole else step
    return [step * number for number in range(math.ceil(highest / step) + 1)]


def stages(curve: Sequence[dict[str, Any]], measure: str) -> list[list[tuple[int, float]]]:
    """The positions and values of a measure, in a run for each stage of training: each counts its steps anew."""
    runs: list[list[tuple[int, float]]] = []
    last = math.inf
    for row in curve:
        if row["step"] <= last:
            runs.append([])
        last = row["step"]
        if row[measure] is not None:
            runs[-1].append((row["position"], row[measure]))
    return [run for run in runs if run]
