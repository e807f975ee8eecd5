"""Costs from many sources to many targets: one upward search for each, joined at shared ancestors."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from prefdb_pl.kernels.groups import with_room
from prefdb_pl.kernels.hierarchy import UP, Hierarchy
from prefdb_pl.kernels.jit import F64, I64, U32, Out, Table, kernel, leaf, step
from prefdb_pl.kernels.query import Metric, Search, climb, last_shortcut, relax, seed


class Spaces(NamedTuple):
    """What some searches reached: search i has the entries first[i] to first[i + 1], by rising rank."""

    first: Out[I64]
    node: Out[U32]
    distance: Out[F64]
    shortcut: Out[U32]  # that reached the node, or NONE at a seed


@step
def new_spaces(searches: int) -> Spaces:
    return Spaces(
        np.zeros(searches + 1, np.int64), np.empty(0, np.uint32), np.empty(0), np.empty(0, np.uint32)
    )


@leaf
def _sweep(h: Hierarchy, metric: Metric, search: Search, direction: int, seeds: int) -> int:
    count = 0
    node, seeds = climb(h, search.stack, seeds, -1)
    while node < len(h.rank):
        if search.distance[direction, node] < np.inf:
            relax(h, metric, search, direction, node)
            search.path[count] = node
            count += 1
        node, seeds = climb(h, search.stack, seeds, node)
    return count


@step
def add_space(
    h: Hierarchy, metric: Metric, search: Search, direction: int, seeds: int, spaces: Spaces, at: int
) -> Spaces:
    """Search from the seeded ranks `search.stack[:seeds]`, and record that as search number `at`."""
    start = spaces.first[at]
    spaces.first[at + 1] = end = start + _sweep(h, metric, search, direction, seeds)
    nodes, distances, shortcuts = (
        with_room(spaces.node, end),
        with_room(spaces.distance, end),
        with_room(spaces.shortcut, end),
    )
    for entry in range(start, end):
        nodes[entry] = node = search.path[entry - start]
        distances[entry], shortcuts[entry] = (
            search.distance[direction, node],
            last_shortcut(metric, search, direction, node),
        )
        search.distance[direction, node] = np.inf
    return Spaces(spaces.first, nodes, distances, shortcuts)


@leaf
def join(search: Search, up: Spaces, source: int, down: Spaces, costs: F64, meetings: I64) -> None:
    """From one source to every target: the cost, and the target's entry at the top of the path."""
    distance = search.distance[UP]
    for entry in range(up.first[source], up.first[source + 1]):
        distance[up.node[entry]] = up.distance[entry]
    for target in range(len(costs)):
        best, top = np.inf, uint64(0)
        for entry in range(uint64(down.first[target]), uint64(down.first[target + 1])):
            through = distance[down.node[entry]] + down.distance[entry]
            best, top = (through, entry) if through < best else (best, top)
        costs[target], meetings[target] = best, top
    for entry in range(up.first[source], up.first[source + 1]):
        distance[up.node[entry]] = np.inf


@leaf
def entry_of(spaces: Spaces, at: int, node: int) -> int:
    low, high = spaces.first[at], spaces.first[at + 1]
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if spaces.node[middle] <= node else (low, middle)
    return low


@kernel
def spaces_of(h: Hierarchy, metric: Metric, search: Search, direction: int, nodes: I64) -> Spaces:
    spaces = new_spaces(len(nodes))
    for at, node in enumerate(nodes):
        search.stack[0] = h.rank[node]
        seed(search, direction, h.rank[node], 0.0)
        spaces = add_space(h, metric, search, direction, 1, spaces, at)
    return spaces


@kernel
def cost_table(search: Search, up: Spaces, down: Spaces) -> Table[F64]:
    costs = np.empty((len(up.first) - 1, len(down.first) - 1))
    meetings = np.empty(costs.shape[1], np.int64)
    for source in range(len(costs)):
        join(search, up, source, down, costs[source], meetings)
    return costs
