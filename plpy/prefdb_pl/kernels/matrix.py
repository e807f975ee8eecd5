"""Metres, seconds and cost from many points to many, without writing out any route."""

import numpy as np

from prefdb_pl.kernels.hierarchy import DOWN, UP
from prefdb_pl.kernels.jit import F64, I64, Bool, Table, kernel, leaf, step
from prefdb_pl.kernels.many import Spaces, add_space, entry_of, join, new_spaces
from prefdb_pl.kernels.pricing import LENGTH_FLOOR_M, Speeds, seconds
from prefdb_pl.kernels.query import NONE
from prefdb_pl.kernels.routing import (
    MAX_PLACES,
    Places,
    Router,
    direct,
    end_at_rank,
    ends_at,
    first_move,
    seed_ends,
    seed_starts,
    starts_at,
)
from prefdb_pl.kernels.snapping import new_nearby, snap
from prefdb_pl.kernels.unpacking import expand

Points = tuple[Places, I64]  # a row of places for each point, and how many of them count


@kernel
def stranded(router: Router, points: Table[F64]) -> Bool:
    """Which points are nearest to a road that is not part of the network at large."""
    found, result = new_nearby(), np.zeros(len(points), np.bool_)
    for point in range(len(points)):
        for place in range(snap(router.roads, points[point, 0], points[point, 1], False, found)):
            result[point] |= not router.roads.connected[found.arc[place]]
    return result


@step
def _search_from(
    router: Router, points: F64, connected: Bool, direction: int, interval: int
) -> tuple[Spaces, Points, F64]:
    """Each point's search space and places, and the metres and seconds to each entry: NaN but at seeds."""
    found, spaces, shape = new_nearby(), new_spaces(len(points)), (len(points), MAX_PLACES)
    kept, counts = (
        Places(np.empty(shape, np.int64), np.empty(shape), np.empty(shape)),
        np.empty(len(points), np.int64),
    )
    for point in range(len(points)):
        places = Places(kept.state[point], kept.offset[point], kept.cost[point])
        count = snap(router.roads, points[point, 0], points[point, 1], connected[point], found)
        if direction == UP:
            counts[point] = starts_at(router, found, count, places, interval)
            seeds = seed_starts(router, places, counts[point], interval, 0)
        else:
            counts[point] = ends_at(router.moves, found, count, places)
            seeds = seed_ends(router, places, counts[point], interval, 1.0)
        spaces = add_space(router.h, router.metric, router.search, direction, seeds, spaces, point)
    return spaces, (kept, counts), np.full((spaces.first[-1], 2), np.nan)


@leaf
def _part_of_arc(router: Router, speeds: Speeds, state: int, metres: float, interval: int) -> tuple[float, float]:
    arc, metres = router.moves.state_arc[state], max(metres, 0.0)
    return metres, seconds(speeds, arc, interval) * metres / max(router.roads.length[arc], LENGTH_FLOOR_M)


@leaf
def _measure(
    router: Router, speeds: Speeds, direction: int, spaces: Spaces, point: int, places: Places, entry: int,
    sums: F64, interval: int,
) -> None:  # fmt: skip
    """Fill in an entry's sums, and on the way those of the entries between it and its seed."""
    while np.isnan(sums[entry, 0]):
        at, before = entry, -1
        while spaces.shortcut[at] != NONE:
            before = entry_of(spaces, point, router.h.lower[spaces.shortcut[at]])
            if not np.isnan(sums[before, 0]):
                break
            at = before
        if spaces.shortcut[at] != NONE:
            metres, duration = sums[before, 0], sums[before, 1]
            metric, stack, path = router.metric, router.search.stack, router.search.path
            stack[0] = spaces.shortcut[at]
            for place in range(expand(router.h, metric.cost, metric.weight, metric.memo, stack, 1, path)):
                arc = router.moves.state_arc[router.moves.tail[path[place]]]
                metres, duration = (metres + router.roads.length[arc], duration + seconds(speeds, arc, interval))
            sums[at, 0], sums[at, 1] = metres, duration
            continue
        if direction == UP:
            place = first_move(router, places, len(places.state), spaces.node[at], interval)[0]
            metres = router.roads.length[places.state[place]] - places.offset[place]
        else:
            place = end_at_rank(router, places, spaces.node[at])
            metres = places.offset[place]
        sums[at, 0], sums[at, 1] = _part_of_arc(router, speeds, places.state[place], metres, interval)


@kernel
def measure_all(
    router: Router, speeds: Speeds, origins: Table[F64], destinations: Table[F64], connected: Bool, interval: int
) -> Table[Table[F64]]:
    """The router must be exact. `connected` says how to snap each origin, then each destination."""
    up, starts, up_sums = _search_from(router, origins, connected, UP, interval)
    down, ends, down_sums = _search_from(router, destinations, connected[len(origins) :], DOWN, interval)
    result = np.full((3, len(origins), len(destinations)), np.inf)
    costs, tops = join(router.search, up, down)
    _read_off(router, speeds, up, starts, up_sums, down, ends, down_sums, costs, tops, result, interval)
    return result


@leaf
def _read_off(
    router: Router, speeds: Speeds, up: Spaces, starts: Points, up_sums: F64, down: Spaces, ends: Points,
    down_sums: F64, costs: F64, tops: I64, result: F64, interval: int,
) -> None:  # fmt: skip
    for origin in range(len(costs)):
        start = _places(starts, origin)
        for destination in range(costs.shape[1]):
            end, cost = _places(ends, destination), costs[origin, destination]
            staying, one, other = np.inf, -1, -1
            if _share_a_state(start, end):
                staying, one, other = direct(router, start, len(start.state), end, len(end.state), interval)
            if one >= 0 and staying <= cost:
                driven, cost = end.offset[other] - start.offset[one], staying
                metres, duration = _part_of_arc(router, speeds, start.state[one], driven, interval)
            elif cost < np.inf:
                own = tops[origin, destination]
                top = entry_of(down, destination, up.node[own])
                if np.isnan(up_sums[own, 0]):
                    _measure(router, speeds, UP, up, origin, start, own, up_sums, interval)
                if np.isnan(down_sums[top, 0]):
                    _measure(router, speeds, DOWN, down, destination, end, top, down_sums, interval)
                metres, duration = up_sums[own, 0] + down_sums[top, 0], up_sums[own, 1] + down_sums[top, 1]
            else:
                continue
            result[0, origin, destination], result[1, origin, destination] = metres, duration
            result[2, origin, destination] = cost


@leaf
def _places(points: Points, point: int) -> Places:
    places, count = points
    return Places(places.state[point, : count[point]], places.offset[point], places.cost[point])


@leaf
def _share_a_state(one: Places, other: Places) -> bool:
    shared = False
    for state in one.state:
        for another in other.state:
            shared |= state == another
    return shared
