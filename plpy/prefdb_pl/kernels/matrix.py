"""Metres, seconds and cost from many points to many, without writing out any route."""

import numpy as np

from prefdb_pl.kernels.hierarchy import DOWN, UP
from prefdb_pl.kernels.jit import F64, Bool, Table, kernel, leaf, step
from prefdb_pl.kernels.many import Spaces, add_space, entry_of, join, new_spaces
from prefdb_pl.kernels.pricing import LENGTH_FLOOR_M, Speeds, seconds
from prefdb_pl.kernels.query import NONE
from prefdb_pl.kernels.routing import (
    Places,
    Router,
    direct,
    end_at_rank,
    ends_at,
    first_move,
    new_places,
    seed_ends,
    seed_starts,
    starts_at,
)
from prefdb_pl.kernels.snapping import new_nearby, snap
from prefdb_pl.kernels.unpacking import expand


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
) -> tuple[Spaces, list[Places], F64]:
    """Each point's search space and places, and the metres and seconds to each entry: NaN but at seeds."""
    found, places, spaces = new_nearby(), new_places(), new_spaces(len(points))
    kept = [places] * len(points)
    for point in range(len(points)):
        count = snap(router.roads, points[point, 0], points[point, 1], connected[point], found)
        if direction == UP:
            count = starts_at(router, found, count, places, interval)
            seeds = seed_starts(router, places, count, interval, 0)
        else:
            count = seeds = seed_ends(
                router, places, ends_at(router.moves, found, count, places), interval, 1.0
            )
        kept[point] = Places(
            places.state[:count].copy(), places.offset[:count].copy(), places.cost[:count].copy()
        )
        spaces = add_space(router.h, router.metric, router.search, direction, seeds, spaces, point)
    return spaces, kept, np.full((spaces.first[-1], 2), np.nan)


@leaf
def _part_of_arc(
    router: Router, speeds: Speeds, state: int, metres: float, interval: int
) -> tuple[float, float]:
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
                metres, duration = (
                    metres + router.roads.length[arc],
                    duration + seconds(speeds, arc, interval),
                )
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
    router: Router,
    speeds: Speeds,
    origins: Table[F64],
    destinations: Table[F64],
    connected: Bool,
    interval: int,
) -> Table[Table[F64]]:
    """The router must be exact. `connected` says how to snap each origin, then each destination."""
    up, starts, up_sums = _search_from(router, origins, connected, UP, interval)
    down, ends, down_sums = _search_from(router, destinations, connected[len(origins) :], DOWN, interval)
    result = np.full((3, len(origins), len(destinations)), np.inf)
    meetings = np.empty(len(destinations), np.int64)
    for origin, start in enumerate(starts):
        costs = result[2, origin]
        join(router.search, up, origin, down, costs, meetings)
        for destination, end in enumerate(ends):
            cost, one, other = direct(router, start, len(start.state), end, len(end.state), interval)
            if one >= 0 and cost <= costs[destination]:
                metres, duration = _part_of_arc(
                    router, speeds, start.state[one], end.offset[other] - start.offset[one], interval
                )
                costs[destination] = cost
            elif costs[destination] < np.inf:
                top = meetings[destination]
                own = entry_of(up, origin, down.node[top])
                if np.isnan(up_sums[own, 0]):
                    _measure(router, speeds, UP, up, origin, start, own, up_sums, interval)
                if np.isnan(down_sums[top, 0]):
                    _measure(router, speeds, DOWN, down, destination, end, top, down_sums, interval)
                metres, duration = up_sums[own, 0] + down_sums[top, 0], up_sums[own, 1] + down_sums[top, 1]
            else:
                continue
            result[0, origin, destination], result[1, origin, destination] = metres, duration
    return result
