"""Shortest paths in a customized hierarchy.

Everything reachable upwards from a node is one of its ancestors, so a search walks the elimination tree
and needs no heap. Ties fall to the lowest node and the first edge, the same on every run.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from prefdb_pl.kernels.groups import with_room
from prefdb_pl.kernels.hierarchy import DOWN, UP, Hierarchy
from prefdb_pl.kernels.jit import F64, I64, U32, Out, Real, Table, kernel, leaf
from prefdb_pl.kernels.pruning import Lean, is_pruned
from prefdb_pl.kernels.unpacking import Memo, expand

NONE = 0xFFFFFFFF


class Metric(NamedTuple):
    cost: Real  # of each edge of the input
    weight: Real  # of each shortcut
    lean: Lean
    memo: Memo


class Search(NamedTuple):
    """Working memory, reused. Between searches every distance is infinite."""

    distance: Out[Table[Real]]  # from the sources (UP) and to the targets (DOWN), by rank
    reached_by: Out[Table[U32]]  # see last_shortcut
    stack: Out[U32]
    path: Out[U32]


@leaf
def seed(search: Search, direction: int, node: int, distance: float) -> None:
    """Let the next search begin (UP) or end (DOWN) at a rank, at some cost."""
    if distance < search.distance[direction, node]:
        search.distance[direction, node] = distance
        search.reached_by[direction, node] = NONE


@leaf
def relax(h: Hierarchy, metric: Metric, search: Search, direction: int, node: int) -> None:
    row, lean = uint64(2 * node + direction), metric.lean
    if is_pruned(lean, row):
        _relax_row(lean.first_kept, lean.kept_upper, lean.kept_weight, len(metric.weight), search, row)
    else:
        _relax_row(h.first, h.upper, metric.weight, 0, search, row)


@leaf
def _relax_row(first: U32, upper: U32, weight: Real, mark: int, search: Search, row: int) -> None:
    one = uint64(1)
    distance, reached_by = search.distance[row & one], search.reached_by[row & one]
    here, spare = distance[row >> one], np.uint32(len(distance))
    for place in range(uint64(first[row]), uint64(first[row + one])):
        node = upper[place]
        through, known = here + weight[place], distance[node]
        # No processor predicts this comparison, so a write that is not wanted goes to a spare place.
        distance[node] = through if through < known else known
        reached_by[node if through < known else spare] = place + uint64(mark)


@leaf
def last_shortcut(metric: Metric, search: Search, direction: int, node: int) -> int:
    """On the path to a rank that a search reached, or NONE at a seed."""
    place = int64(search.reached_by[direction, node])
    return int64(metric.lean.kept[place - len(metric.weight)]) if len(metric.weight) <= place < NONE else place


@leaf
def climb(h: Hierarchy, tips: U32, count: int, node: int) -> tuple[int, int]:
    """Move the tips at `node` to its parent. Returns the lowest tip, and how many distinct ones may remain."""
    lowest, kept = int64(len(h.rank)), 0
    for place in range(count):
        tip = h.parent[node] if tips[place] == node else tips[place]
        if tip != lowest:
            lowest = min(lowest, tip)
            tips[kept] = tip
            kept += 1
    return lowest, kept


@leaf
def meet(h: Hierarchy, metric: Metric, search: Search, seeds: int) -> tuple[float, int]:
    """Search from the seeded ranks, listed in `search.stack[:seeds]`. Returns the cost and the top node."""
    distance = search.distance
    best, top = np.inf, -1
    node, seeds = climb(h, search.stack, seeds, -1)
    while node < len(h.rank):
        through = distance[UP, node] + distance[DOWN, node]
        if through < best:
            best, top = through, node
        if distance[UP, node] < best:
            relax(h, metric, search, UP, node)
        if distance[DOWN, node] < best:
            relax(h, metric, search, DOWN, node)
        distance[UP, node] = distance[DOWN, node] = np.inf
        node, seeds = climb(h, search.stack, seeds, node)
    return best, top


@leaf
def unpack(h: Hierarchy, metric: Metric, search: Search, top: int) -> tuple[int, int, int]:
    """Write the edges of the path just found into `search.path`. Returns their count and its end ranks."""
    stack, pending = search.stack, 0
    target = source = top
    while search.reached_by[DOWN, target] != NONE:
        stack[pending] = last_shortcut(metric, search, DOWN, target)
        target = int64(h.lower[stack[pending]])
        pending += 1
    for place in range(pending // 2):
        stack[place], stack[pending - 1 - place] = stack[pending - 1 - place], stack[place]
    while search.reached_by[UP, source] != NONE:
        stack[pending] = last_shortcut(metric, search, UP, source)
        source = int64(h.lower[stack[pending]])
        pending += 1
    return expand(h, metric.cost, metric.weight, metric.memo, stack, pending, search.path), source, target


@leaf
def between(h: Hierarchy, metric: Metric, search: Search, source: int, target: int) -> tuple[float, int]:
    """`meet` for one pair of the input's nodes."""
    search.stack[0], search.stack[1] = h.rank[source], h.rank[target]
    seed(search, UP, h.rank[source], 0.0)
    seed(search, DOWN, h.rank[target], 0.0)
    return meet(h, metric, search, 2)


@kernel
def shortest_paths(
    h: Hierarchy, metric: Metric, search: Search, sources: I64, targets: I64, order: I64
) -> tuple[F64, I64, U32]:
    """For each pair its cost, infinite without a path, and its edges `edges[first[i] : first[i + 1]]`.

    The pairs are searched in `order`, which does not change the result.
    """
    costs = np.empty(len(sources))
    first, start = np.zeros(len(sources) + 1, np.int64), np.empty(len(sources), np.int64)
    found, size = np.empty(192 * len(sources), np.uint32), 0
    for pair in order:
        costs[pair], top = between(h, metric, search, sources[pair], targets[pair])
        first[pair + 1] = length = unpack(h, metric, search, top)[0] if top >= 0 else 0
        found = with_room(found, size + length)
        _copy(search.path, 0, length, found, size)
        start[pair], size = size, size + length
    edges = np.empty(size, np.uint32)
    for pair in range(len(sources)):
        _copy(found, start[pair], first[pair + 1], edges, first[pair])
        first[pair + 1] += first[pair]
    return costs, first, edges


@leaf
def _copy(source: U32, start: int, count: int, target: U32, at: int) -> None:
    for place in range(uint64(count)):
        target[uint64(at) + place] = source[uint64(start) + place]
