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

NONE = 0xFFFFFFFF
EDGE = 0x80000000  # marks a part of a path as an edge of the input, not a shortcut


class Metric(NamedTuple):
    cost: Real  # of each edge of the input
    weight: Real  # of each shortcut
    halves: Out[Table[U32]]  # a hash table of shortcuts already split: shortcut + 1, first half, second half


class Search(NamedTuple):
    """Working memory, reused. Between searches every distance is infinite."""

    distance: Out[Table[Real]]  # from the sources (UP) and to the targets (DOWN), by rank
    reached_by: Out[Table[U32]]  # the last shortcut on that path, or NONE at a seed
    stack: Out[U32]
    path: Out[U32]


@leaf
def seed(search: Search, direction: int, node: int, distance: float) -> None:
    """Let the next search begin (UP) or end (DOWN) at a rank, at some cost."""
    if distance < search.distance[direction, node]:
        search.distance[direction, node] = distance
        search.reached_by[direction, node] = NONE


@leaf
def relax(h: Hierarchy, weight: Real, search: Search, direction: int, node: int) -> None:
    distance, reached_by = search.distance[direction], search.reached_by[direction]
    here, spare = distance[node], np.uint32(len(distance))
    row = 2 * node + direction
    for shortcut in range(uint64(h.first[row]), uint64(h.first[row + 1])):
        upper = h.upper[shortcut]
        through, known = here + weight[shortcut], distance[upper]
        # No processor predicts this comparison, so a write that is not wanted goes to a spare place.
        distance[upper] = through if through < known else known
        reached_by[upper if through < known else spare] = shortcut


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
def meet(h: Hierarchy, weight: Real, search: Search, seeds: int) -> tuple[float, int]:
    """Search from the seeded ranks, listed in `search.stack[:seeds]`. Returns the cost and the top node."""
    distance = search.distance
    best, top = np.inf, -1
    node, seeds = climb(h, search.stack, seeds, -1)
    while node < len(h.rank):
        through = distance[UP, node] + distance[DOWN, node]
        if through < best:
            best, top = through, node
        if distance[UP, node] < best:
            relax(h, weight, search, UP, node)
        if distance[DOWN, node] < best:
            relax(h, weight, search, DOWN, node)
        distance[UP, node] = distance[DOWN, node] = np.inf
        node, seeds = climb(h, search.stack, seeds, node)
    return best, top


@leaf
def unpack(h: Hierarchy, metric: Metric, search: Search, top: int) -> tuple[int, int, int]:
    """Write the edges of the path just found into `search.path`. Returns their count and its end ranks."""
    stack, pending = search.stack, 0
    target = source = top
    while search.reached_by[DOWN, target] != NONE:
        stack[pending] = search.reached_by[DOWN, target]
        target = int64(h.lower[stack[pending]])
        pending += 1
    for place in range(pending // 2):
        stack[place], stack[pending - 1 - place] = stack[pending - 1 - place], stack[place]
    while search.reached_by[UP, source] != NONE:
        stack[pending] = search.reached_by[UP, source]
        source = int64(h.lower[stack[pending]])
        pending += 1
    return expand(h, metric, search, pending), source, target


@leaf
def expand(h: Hierarchy, metric: Metric, search: Search, pending: int) -> int:
    """Write the edges of the shortcuts `search.stack[:pending]`, last first, into `search.path`."""
    stack, length = search.stack, 0
    for place in range(pending):
        stack[place] = part_of(h, metric, stack[place])
    while pending:
        pending -= 1
        part = stack[pending]
        while part < EDGE:
            part, stack[pending] = split(h, metric, part)
            pending += 1
        if length == len(search.path):
            raise ValueError("the costs differ too much in size to tell paths apart")
        search.path[length] = part - EDGE
        length += 1
    return length


@leaf
def split(h: Hierarchy, metric: Metric, shortcut: int) -> tuple[int, int]:
    """The two parts that make up a shortcut which is not itself an edge."""
    halves = metric.halves
    slot = uint64(shortcut & (len(halves) - 1))
    if halves[slot, 0] != shortcut + 1:
        first, second = _find_halves(h, metric.weight, shortcut)
        halves[slot, 0] = shortcut + 1
        halves[slot, 1], halves[slot, 2] = part_of(h, metric, first), part_of(h, metric, second)
    return halves[slot, 1], halves[slot, 2]


@leaf
def part_of(h: Hierarchy, metric: Metric, shortcut: int) -> int:
    """The edge that gave a shortcut its weight, marked, or else the shortcut."""
    row = _row_of(h, shortcut)
    for entry in range(h.first_edge[row], h.first_edge[row + 1]):
        edge = h.edge[entry]
        if h.shortcut[edge] == shortcut and metric.cost[edge] == metric.weight[shortcut]:
            return int64(edge) + EDGE
    return int64(shortcut)


@leaf
def _find_halves(h: Hierarchy, weight: Real, shortcut: int) -> tuple[int, int]:
    """Customization made the weight from one sum, so repeating the sums finds it exactly.

    Of equal sums the one through the lowest node is taken: the others may contain loops that cost nothing.
    """
    row, upper = _row_of(h, shortcut), h.upper[shortcut]
    for entry in range(h.first_below[row ^ 1], h.first_below[(row ^ 1) + 1]):
        leg = int64(h.below[entry])
        if weight[leg] <= weight[shortcut]:
            other = _find(h, 2 * h.lower[leg] + row % 2, upper)
            if other >= 0 and weight[leg] + weight[other] == weight[shortcut]:
                return (other, leg) if row % 2 == DOWN else (leg, other)
    raise ValueError("the weights do not belong to this hierarchy")


@leaf
def _row_of(h: Hierarchy, shortcut: int) -> int:
    row = 2 * int64(h.lower[shortcut])
    return row + (DOWN if shortcut >= h.first[row + DOWN] else UP)


@leaf
def _find(h: Hierarchy, row: int, upper: int) -> int:
    """The shortcut of a row that ends at `upper`, or -1."""
    start, size = uint64(h.first[row]), uint64(h.first[row + 1] - h.first[row])
    if size == 0:
        return -1
    while size > 1:
        half = size >> uint64(1)
        start += half if h.upper[start + half] <= upper else uint64(0)
        size -= half
    return int64(start) if h.upper[start] == upper else -1


@leaf
def between(h: Hierarchy, weight: Real, search: Search, source: int, target: int) -> tuple[float, int]:
    """`meet` for one pair of the input's nodes."""
    search.stack[0], search.stack[1] = h.rank[source], h.rank[target]
    seed(search, UP, h.rank[source], 0.0)
    seed(search, DOWN, h.rank[target], 0.0)
    return meet(h, weight, search, 2)


@kernel
def shortest_paths(
    h: Hierarchy, metric: Metric, search: Search, sources: I64, targets: I64
) -> tuple[F64, I64, U32]:
    """For each pair its cost, infinite without a path, and its edges `edges[first[i] : first[i + 1]]`."""
    costs = np.empty(len(sources))
    first = np.zeros(len(sources) + 1, np.int64)
    edges = np.empty(128 * len(sources), np.uint32)
    for pair in range(len(sources)):
        costs[pair], top = between(h, metric.weight, search, sources[pair], targets[pair])
        length = unpack(h, metric, search, top)[0] if top >= 0 else 0
        first[pair + 1] = first[pair] + length
        edges = with_room(edges, first[pair + 1])
        for place in range(length):
            edges[first[pair] + place] = search.path[place]
    return costs, first, edges[: first[-1]]
