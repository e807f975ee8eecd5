"""The cheapest route between two places on the roads.

A place is a state and an offset along its arc. A search starts from the states that a start place leads
to, so a route can loop back to an earlier place on its own first arc.
"""

from typing import NamedTuple

import numpy as np
from numba import int64

from prefdb_pl.kernels.guided import Guided, clear_target, explore, spread_targets, trace
from prefdb_pl.kernels.hierarchy import DOWN, UP, Hierarchy
from prefdb_pl.kernels.jit import F64, I64, Out, Single, leaf, step
from prefdb_pl.kernels.pricing import LENGTH_FLOOR_M, Pricing, along, move_cost
from prefdb_pl.kernels.query import NONE, Metric, Search, meet, seed, unpack
from prefdb_pl.kernels.roads import Moves, Roads, moves_from
from prefdb_pl.kernels.snapping import MAX_ROADS, Nearby

AT_VERTEX_M = 0.005
MAX_PLACES = 8 * MAX_ROADS


class Router(NamedTuple):
    h: Hierarchy
    roads: Roads
    moves: Moves
    pricing: Pricing
    metric: Single[Metric]
    exact: bool  # the metric holds the true costs, not a bound: no guided search is needed
    search: Single[Search]
    guided: Guided


class Places(NamedTuple):
    state: Out[I64]
    offset: Out[F64]
    cost: Out[F64]  # of getting to a start


@step
def new_places() -> Places:
    return Places(np.empty(MAX_PLACES, np.int64), np.empty(MAX_PLACES), np.zeros(MAX_PLACES))


@leaf
def starts_at(router: Router, found: Nearby, count: int, places: Places, interval: int) -> int:
    """At a junction a route starts on the arcs that leave it, if there are any.

    Where a public road is among them, taking a private one is entering it.
    """
    roads, total, public = router.roads, 0, False
    for at_end in (False, True):
        for place in range(count):
            if at_end or found.offset[place] < roads.length[found.arc[place]] - AT_VERTEX_M:
                places.state[total], places.offset[total] = found.arc[place], found.offset[place]
                public |= not roads.restricted[found.arc[place]]
                total += 1
        if total:
            break
    for place in range(total):
        enters = public and roads.restricted[places.state[place]]
        places.cost[place] = router.pricing.surcharge * router.pricing.level[interval] if enters else 0.0
    return total


@leaf
def ends_at(moves: Moves, found: Nearby, count: int, places: Places) -> int:
    """A route may end in any state of an arc."""
    total = 0
    for place in range(count):
        arc = found.arc[place]
        extras = int64(moves.first_extra[arc + 1]) - moves.first_extra[arc]
        for extra in range(-1, min(extras, len(places.state) - total - count)):
            places.state[total] = arc if extra < 0 else moves.first_extra[arc] + extra
            places.offset[total] = found.offset[place]
            total += 1
    return total


@leaf
def stretch_cost(router: Router, state: int, metres: float, interval: int) -> float:
    """Of driving part of an arc and stopping there."""
    arc = router.moves.state_arc[state]
    share = metres / max(router.roads.length[arc], LENGTH_FLOOR_M)
    cost = router.pricing.arc_multiplier[arc] * share * along(router.pricing, arc, interval)
    return router.guided.penalty[arc] * cost if metres > 0 else 0.0


@leaf
def leaving_cost(router: Router, move: int, offset: float, interval: int) -> float:
    """Of driving an arc from an offset on, and making a move."""
    arc = router.moves.state_arc[router.moves.tail[move]]
    share = max(1 - offset / max(router.roads.length[arc], LENGTH_FLOOR_M), 0.0)
    cost = move_cost(router.pricing, router.moves, move, share * along(router.pricing, arc, interval), interval)
    return np.inf if router.guided.penalty[arc] == np.inf else router.guided.penalty[arc] * cost


@leaf
def direct(
    router: Router, starts: Places, start_count: int, ends: Places, end_count: int, interval: int
) -> tuple[float, int, int]:
    """The cheapest route that stays on one arc: its cost, start and end, or infinity."""
    best, start, end = np.inf, -1, -1
    for one in range(start_count):
        for other in range(end_count):
            metres = ends.offset[other] - starts.offset[one]
            if starts.state[one] == ends.state[other] and metres > -AT_VERTEX_M:
                cost = starts.cost[one] + stretch_cost(router, starts.state[one], metres, interval)
                if cost < best:
                    best, start, end = cost, one, other
    return best, start, end


@leaf
def seed_starts(router: Router, starts: Places, count: int, interval: int, seeds: int) -> int:
    """Seed the hierarchy's upward search, listing the ranks from `search.stack[seeds]` on."""
    moves = router.moves
    for start in range(count):
        for move in moves_from(moves, starts.state[start]):
            cost = starts.cost[start] + leaving_cost(router, move, starts.offset[start], interval)
            router.search.stack[seeds] = rank = router.h.rank[moves.head[move]]
            seed(router.search, UP, rank, cost)
            seeds += 1
    return seeds


@leaf
def seed_ends(router: Router, ends: Places, count: int, interval: int, level: float) -> int:
    for end in range(count):
        router.search.stack[end] = rank = router.h.rank[ends.state[end]]
        seed(router.search, DOWN, rank, stretch_cost(router, ends.state[end], ends.offset[end], interval) / level)
    return count


@leaf
def first_move(router: Router, starts: Places, count: int, rank: int, interval: int) -> tuple[int, int]:
    """Which start, and which move from it, seeded a rank."""
    moves = router.moves
    best, found, found_move = np.inf, -1, -1
    for start in range(count):
        for move in moves_from(moves, starts.state[start]):
            if router.h.rank[moves.head[move]] == rank:
                cost = starts.cost[start] + leaving_cost(router, move, starts.offset[start], interval)
                if cost < best:
                    best, found, found_move = cost, start, move
    return found, found_move


@leaf
def end_at_rank(router: Router, ends: Places, rank: int) -> int:
    end = 0
    while router.h.rank[ends.state[end]] != rank:
        end += 1
    return end


@leaf
def connect(
    router: Router, starts: Places, start_count: int, ends: Places, end_count: int, interval: int
) -> tuple[float, int, int, int, int]:
    """The cheapest route from any start to any end; its cost is infinite if there is none.

    Returns the cost, the start, the end, the first move (-1 if the route stays on one arc), and the number
    of further moves, which are in `search.path`.
    """
    best, start, end = direct(router, starts, start_count, ends, end_count, interval)
    if router.exact:
        seeds = seed_starts(router, starts, start_count, interval, seed_ends(router, ends, end_count, interval, 1.0))
        cost, top = meet(router.h, router.metric, router.search, seeds)
        if not cost < best:
            return best, start, end, -1, 0
        length, source, target = unpack(router.h, router.metric, router.search, top)
    else:
        cost, state = _guided(router, starts, start_count, ends, end_count, interval, best)
        if state < 0:
            return best, start, end, -1, 0
        length, first_state = trace(router.moves, router.guided, state, router.search.path)
        source, target = int64(router.h.rank[first_state]), int64(router.h.rank[state])
    start, move = first_move(router, starts, start_count, source, interval)
    return cost, start, end_at_rank(router, ends, target), move, length


@leaf
def _guided(
    router: Router, starts: Places, start_count: int, ends: Places, end_count: int, interval: int, best: float
) -> tuple[float, int]:
    h, moves, guided, bound = router.h, router.moves, router.guided, router.metric
    spread_targets(
        h, bound, router.search, seed_ends(router, ends, end_count, interval, router.pricing.level[interval])
    )
    for end in range(end_count):
        guided.finish[ends.state[end]] = stretch_cost(router, ends.state[end], ends.offset[end], interval)
    seeds = 0
    for start in range(start_count):
        for move in moves_from(moves, starts.state[start]):
            head = moves.head[move]
            cost = starts.cost[start] + leaving_cost(router, move, starts.offset[start], interval)
            if cost < guided.cost[head]:
                if guided.cost[head] == np.inf:
                    guided.reached[seeds] = head
                    seeds += 1
                guided.cost[head], guided.reached_by[head] = cost, NONE
    cost, state = explore(h, moves, router.pricing, bound, router.search, guided, seeds, interval, best)
    for end in range(end_count):
        guided.finish[ends.state[end]] = np.inf
        clear_target(h, router.search, int64(h.rank[ends.state[end]]))
    return cost, state
