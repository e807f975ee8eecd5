"""A* over true costs, guided by exact distances in a lower-bound metric (Strasser and Zeitz).

Costs vary with the time of day, the driver and closures, far too many ways to customize each. One bound
serves them all, and the closer it is, the less the search strays from the route.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from prefdb_pl.kernels.heap import pop, push
from prefdb_pl.kernels.hierarchy import DOWN, Hierarchy
from prefdb_pl.kernels.jit import F32, F64, U32, Out, leaf
from prefdb_pl.kernels.pricing import Pricing, along, move_cost
from prefdb_pl.kernels.pruning import is_pruned
from prefdb_pl.kernels.query import NONE, Metric, Search, climb, relax
from prefdb_pl.kernels.roads import Moves, moves_from


class Guided(NamedTuple):
    """Working memory, reused. Between searches potentials are negative and costs infinite."""

    potential: Out[F32]  # by rank
    estimated: Out[U32]  # the ranks that have one
    cost: Out[F64]  # by state
    reached_by: Out[U32]  # the move, or NONE at a seed
    reached: Out[U32]  # the states that have a cost
    finish: Out[F64]  # by state, the cost of ending there
    keys: Out[F64]
    queue: Out[U32]
    penalty: Out[F32]  # by arc, 1 or more: a driver's own dislikes, and infinity for a closed road


@leaf
def spread_targets(h: Hierarchy, bound: Metric, search: Search, seeds: int) -> None:
    """Give the ancestors of the targets, listed in `search.stack[:seeds]`, their distance to them."""
    node, seeds = climb(h, search.stack, seeds, -1)
    while node < len(h.rank):
        if search.distance[DOWN, node] < np.inf:
            relax(h, bound, search, DOWN, node)
        node, seeds = climb(h, search.stack, seeds, node)


@leaf
def clear_target(h: Hierarchy, search: Search, node: int) -> None:
    while node < len(h.rank):
        search.distance[DOWN, node] = np.inf
        node = int64(h.parent[node])


@leaf
def estimate(h: Hierarchy, bound: Metric, search: Search, guided: Guided, node: int, known: int) -> int:
    """Fill in the potentials of a rank and its ancestors, top down. Returns how many ranks have one."""
    potential, total = guided.potential, known
    while node < len(h.rank) and potential[node] < 0:
        guided.estimated[total] = node
        total += 1
        node = int64(h.parent[node])
    for place in range(total - 1, known - 1, -1):
        node = int64(guided.estimated[place])
        row, lean, direct = uint64(2 * node), bound.lean, search.distance[DOWN, node]
        if is_pruned(lean, row):
            potential[node] = _least(lean.first_kept, lean.kept_upper, lean.kept_weight, row, potential, direct)
        else:
            potential[node] = _least(h.first, h.upper, bound.weight, row, potential, direct)
    return total


@leaf
def _least(first: U32, upper: U32, weight: F32, row: int, potential: F32, best: float) -> float:
    """With two running minima, as each comparison would otherwise wait for the one before."""
    place, end, other = uint64(first[row]), uint64(first[row + uint64(1)]), best
    while place + uint64(1) < end:
        following = place + uint64(1)
        one, two = weight[place] + potential[upper[place]], weight[following] + potential[upper[following]]
        best, other = one if one < best else best, two if two < other else other
        place += uint64(2)
    if place < end:
        best = min(best, weight[place] + potential[upper[place]])
    return min(best, other)


@leaf
def explore(
    h: Hierarchy, moves: Moves, pricing: Pricing, bound: Metric, search: Search, guided: Guided,
    seeds: int, interval: int, best: float,
) -> tuple[float, int]:  # fmt: skip
    """Search from the states `guided.reached[:seeds]`, whose costs are set, for an end cheaper than `best`.

    Returns its cost and state, or `best` and -1. `guided.reached_by` then leads back to the seed.
    """
    level = pricing.level[interval]
    size = known = 0
    reached, end = seeds, -1
    for place in range(seeds):
        state = int64(guided.reached[place])
        known = estimate(h, bound, search, guided, int64(h.rank[state]), known)
        key = guided.cost[state] + level * guided.potential[h.rank[state]]
        size = push(guided.keys, guided.queue, size, key, state)
    while size and guided.keys[0] < best:
        key, state = guided.keys[0], int64(guided.queue[0])
        size = pop(guided.keys, guided.queue, size)
        cost = guided.cost[state]
        if key > cost + level * guided.potential[h.rank[state]]:
            continue
        if cost + guided.finish[state] < best:
            best, end = cost + guided.finish[state], state
        arc = moves.state_arc[state]
        driven = along(pricing, arc, interval)
        for move in moves_from(moves, state):
            head = int64(moves.head[move])
            through = cost + guided.penalty[arc] * move_cost(pricing, moves, move, driven, interval)
            # Rounding in the bound must not reopen states for gains of no worth.
            if through < guided.cost[head] * (1 - 1e-9) and size < len(guided.keys):
                if guided.cost[head] == np.inf:
                    guided.reached[reached] = head
                    reached += 1
                    known = estimate(h, bound, search, guided, int64(h.rank[head]), known)
                guided.cost[head], guided.reached_by[head] = through, move
                key = through + level * guided.potential[h.rank[head]]
                size = push(guided.keys, guided.queue, size, key, head)
    for place in range(reached):
        guided.cost[guided.reached[place]] = np.inf
    for place in range(known):
        guided.potential[guided.estimated[place]] = -1
    return best, end


@leaf
def trace(moves: Moves, guided: Guided, state: int, path: U32) -> tuple[int, int]:
    """Write the moves from the seed to a state into `path`. Returns their number and the seed."""
    length = 0
    while guided.reached_by[state] != NONE:
        path[length] = guided.reached_by[state]
        state = int64(moves.tail[path[length]])
        length += 1
    for place in range(length // 2):
        path[place], path[length - 1 - place] = path[length - 1 - place], path[place]
    return length, state
