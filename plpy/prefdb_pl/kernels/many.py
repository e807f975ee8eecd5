"""Costs from many sources to many targets: one upward search for each, joined at shared ancestors."""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from prefdb_pl.kernels.groups import with_room
from prefdb_pl.kernels.hierarchy import UP, Hierarchy
from prefdb_pl.kernels.jit import F64, I64, U32, Out, Real, Table, kernel, leaf, step
from prefdb_pl.kernels.query import Metric, Search, climb, last_shortcut, relax, seed

BLOCK = 128


class Spaces(NamedTuple):
    """What some searches reached: search i has the entries first[i] to first[i + 1], by rising rank."""

    first: Out[I64]
    node: Out[U32]
    distance: Out[F64]
    shortcut: Out[U32]  # that reached the node, or NONE at a seed


@step
def new_spaces(searches: int) -> Spaces:
    return Spaces(np.zeros(searches + 1, np.int64), np.empty(0, np.uint32), np.empty(0), np.empty(0, np.uint32))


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


@step
def join(search: Search, up: Spaces, down: Spaces) -> tuple[Table[F64], Table[I64]]:
    """From every source to every target: the cost, and the source's entry at the top of the path.

    The distances from a node to BLOCK targets lie side by side, so that vector instructions serve them.
    """
    sources, targets = len(up.first) - 1, len(down.first) - 1
    costs, tops = np.full((sources, targets), np.inf), np.zeros((sources, targets), np.int64)
    room = 0
    for start in range(0, targets, BLOCK):
        room = max(room, min(down.first[min(start + BLOCK, targets)] - down.first[start], up.first[sources]))
    nodes, table = np.empty(room, np.uint32), np.empty((room, min(BLOCK, targets)))
    wanted, row_of = search.distance[UP], search.stack
    _mark(up, wanted, 0.0)
    for start in range(0, targets, BLOCK):
        end = min(start + BLOCK, targets)
        rows = _tabulate(down, start, end, wanted, row_of, nodes, table)
        for source in range(sources):
            _lower(up, source, row_of, nodes[:rows], table, costs[source, start:end], tops[source, start:end])
    _mark(up, wanted, np.inf)
    return costs, tops


@leaf
def _mark(spaces: Spaces, marks: Real, mark: float) -> None:
    for entry in range(spaces.first[-1]):
        marks[spaces.node[entry]] = mark


@leaf
def _tabulate(down: Spaces, start: int, end: int, wanted: Real, row_of: U32, nodes: U32, table: F64) -> int:
    """Give a row to each wanted node that some targets reached. `row_of` holds only where `nodes` agrees."""
    rows = 0
    for target in range(start, end):
        for entry in range(down.first[target], down.first[target + 1]):
            node = down.node[entry]
            if wanted[node] == 0:
                if row_of[node] >= rows or nodes[row_of[node]] != node:
                    row_of[node], nodes[rows] = rows, node
                    table[rows].fill(np.inf)
                    rows += 1
                table[row_of[node], target - start] = down.distance[entry]
    return rows


@leaf
def _lower(up: Spaces, source: int, row_of: U32, nodes: U32, table: F64, costs: F64, tops: I64) -> None:
    for entry in range(up.first[source], up.first[source + 1]):
        row, here = row_of[up.node[entry]], up.distance[entry]
        if row < len(nodes) and nodes[row] == up.node[entry]:
            for target in range(uint64(len(costs))):
                through, known, top = here + table[row, target], costs[target], tops[target]
                costs[target], tops[target] = min(through, known), entry if through < known else top


@leaf
def entry_of(spaces: Spaces, at: int, node: int) -> int:
    low, size = uint64(spaces.first[at]), uint64(spaces.first[at + 1] - spaces.first[at])
    while size > 1:
        half = size >> uint64(1)
        low += half if spaces.node[low + half] <= node else uint64(0)
        size -= half
    return int64(low)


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
    return join(search, up, down)[0]
