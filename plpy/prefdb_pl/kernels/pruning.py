"""Leaving out the shortcuts that no cheapest path uses under one metric: those that a higher node beats.

Only long rows are pruned. They are few, and searches spend most of their time in them.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from prefdb_pl.kernels.hierarchy import Hierarchy
from prefdb_pl.kernels.jit import U32, Real, kernel, leaf

LONG_ROW = 16


class Lean(NamedTuple):
    """Rows that stand in for the hierarchy's. Where one is empty, the hierarchy's own holds."""

    first_kept: U32
    kept: U32  # the shortcut,
    kept_upper: U32  # its higher end
    kept_weight: Real  # and its weight


@leaf
def is_pruned(lean: Lean, row: int) -> bool:
    return len(lean.kept) > 0 and lean.first_kept[row] < lean.first_kept[row + uint64(1)]


@kernel
def prune(h: Hierarchy, weight: Real) -> tuple[U32, U32]:
    """Returns `first_kept` and `kept`."""
    least = weight.copy()
    _perfect(h, least, np.full(len(h.rank), np.inf, weight.dtype))
    margin = 1 - 256 * np.finfo(weight.dtype).eps  # more than rounding can add up to
    first, kept, count = np.zeros(len(h.first), np.uint32), np.empty(len(weight), np.uint32), 0
    for row in range(len(h.first) - 1):
        if h.first[row + 1] - h.first[row] >= LONG_ROW:
            for shortcut in range(int64(h.first[row]), int64(h.first[row + 1])):
                kept[count] = shortcut
                count += margin * weight[shortcut] <= least[shortcut] < np.inf
        first[row + 1] = count
    return first, kept[:count].copy()


@leaf
def _perfect(h: Hierarchy, weight: Real, distance: Real) -> None:
    """From the top down, lower each weight to that of a way round through one ancestor, or several."""
    for row in range(len(h.first) - 2, -1, -1):
        start, end = uint64(h.first[row]), uint64(h.first[row + 1])
        if end - start < LONG_ROW:
            continue
        for shortcut in range(start, end):
            distance[h.upper[shortcut]] = weight[shortcut]
        for shortcut in range(start, end):
            here, onward = distance[h.upper[shortcut]], 2 * h.upper[shortcut] + row % 2
            for other in range(uint64(h.first[onward]), uint64(h.first[onward + 1])):
                through, known = here + weight[other], distance[h.upper[other]]
                distance[h.upper[other]] = through if through < known else known
        for place in range(int64(end) - 1, int64(start) - 1, -1):
            best, back = distance[h.upper[place]], 2 * h.upper[place] + 1 - row % 2
            for other in range(uint64(h.first[back]), uint64(h.first[back + 1])):
                through = distance[h.upper[other]] + weight[other]
                best = through if through < best else best
            distance[h.upper[place]] = weight[place] = best
        node = int64(h.parent[row // 2])
        while node < len(h.rank):
            distance[node], node = np.inf, int64(h.parent[node])
