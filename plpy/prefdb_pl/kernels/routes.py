"""Routes between coordinates, many at a time, and their measures."""

from typing import NamedTuple

import numpy as np

from prefdb_pl.kernels.groups import with_room
from prefdb_pl.kernels.jit import F64, I64, U8, U32, Out, Table, kernel, leaf
from prefdb_pl.kernels.pricing import LENGTH_FLOOR_M, Speeds, seconds
from prefdb_pl.kernels.query import NONE
from prefdb_pl.kernels.routing import (
    AT_VERTEX_M,
    Places,
    Router,
    connect,
    ends_at,
    leaving_cost,
    new_places,
    starts_at,
    stretch_cost,
)
from prefdb_pl.kernels.snapping import new_nearby, snap

STATUSES = ("ok", "invalid_input", "origin_off_network", "via_off_network", "destination_off_network", "no_route")
OK, INVALID_INPUT, ORIGIN_OFF_NETWORK, VIA_OFF_NETWORK, DESTINATION_OFF_NETWORK, NO_ROUTE = range(6)


class Routes(NamedTuple):
    """Route i has the steps first[i] to first[i + 1]: none if it failed."""

    status: Out[U8]
    snapped: Out[Table[F64]]  # metres from the origin and the destination to the road
    offsets: Out[Table[F64]]  # where it starts on its first arc and ends on its last
    start_cost: Out[F64]  # of entering its first arc
    first: Out[I64]
    arc: Out[U32]
    move: Out[U32]  # out of each step's arc; NONE on the last


@kernel
def find_routes(router: Router, ends: Table[F64], intervals: I64) -> Routes:
    """A row of `ends` is the origin's longitude and latitude, then the destination's."""
    count = len(ends)
    status, first = np.empty(count, np.uint8), np.zeros(count + 1, np.int64)
    snapped, offsets, start_cost = np.full((count, 2), np.nan), np.zeros((count, 2)), np.zeros(count)
    arcs, moves = np.empty(128 * count, np.uint32), np.empty(128 * count, np.uint32)
    origin, destination, starts, finishes = new_nearby(), new_nearby(), new_places(), new_places()
    for route in range(count):
        first[route + 1] = first[route]
        # The nearest road may be a dead car park. If so, take the nearest that leads somewhere.
        for connected in (False, True):
            origins = snap(router.roads, ends[route, 0], ends[route, 1], connected, origin)
            destinations = snap(router.roads, ends[route, 2], ends[route, 3], connected, destination)
            if not (origins and destinations):
                if not connected:
                    status[route] = DESTINATION_OFF_NETWORK if origins else ORIGIN_OFF_NETWORK
                break
            snapped[route, 0], snapped[route, 1] = origin.distance[0], destination.distance[0]
            start_count = starts_at(router, origin, origins, starts, intervals[route])
            end_count = ends_at(router.moves, destination, destinations, finishes)
            cost, start, end, move, length = connect(router, starts, start_count, finishes, end_count, intervals[route])
            status[route] = OK if cost < np.inf else NO_ROUTE
            if cost < np.inf:
                room = first[route] + length + 2
                arcs, moves = with_room(arcs, room), with_room(moves, room)
                first[route + 1] = _write(router, starts.state[start], move, length, arcs, moves, first[route])
                offsets[route, 0], offsets[route, 1] = starts.offset[start], finishes.offset[end]
                start_cost[route] = starts.cost[start]
                if move >= 0 and finishes.offset[end] < AT_VERTEX_M:  # it ends on a junction
                    first[route + 1] -= 1
                    moves[first[route + 1] - 1] = NONE
                    offsets[route, 1] = router.roads.length[arcs[first[route + 1] - 1]]
                break
    return Routes(status, snapped, offsets, start_cost, first, arcs[: first[count]], moves[: first[count]])


@kernel
def places_near(
    router: Router, lon: float, lat: float, connected: bool, starting: bool, interval: int
) -> tuple[Places, float]:
    """Where a route may start or end for a point, and how far that is from the point."""
    found, places = new_nearby(), new_places()
    count = snap(router.roads, lon, lat, connected, found)
    count = (
        starts_at(router, found, count, places, interval) if starting else ends_at(router.moves, found, count, places)
    )
    return Places(places.state[:count], places.offset[:count], places.cost[:count]), found.distance[0]


@kernel
def find_leg(router: Router, starts: Places, ends: Places, interval: int) -> tuple[float, int, int, U32, U32]:
    """`connect` for given places: the cost, the start, the end, and the steps' arcs and moves."""
    cost, start, end, move, length = connect(router, starts, len(starts.state), ends, len(ends.state), interval)
    arcs, moves = np.empty(length + 2, np.uint32), np.empty(length + 2, np.uint32)
    steps = _write(router, starts.state[start], move, length, arcs, moves, 0) if cost < np.inf else 0
    return cost, start, end, arcs[:steps], moves[:steps]


@leaf
def _write(router: Router, state: int, move: int, length: int, arcs: U32, moves: U32, at: int) -> int:
    state_arc, head = router.moves.state_arc, router.moves.head
    arcs[at] = state_arc[state]
    if move >= 0:
        moves[at], arcs[at + 1] = move, state_arc[head[move]]
        at += 1
    for place in range(length):
        moves[at], arcs[at + 1] = router.search.path[place], state_arc[head[router.search.path[place]]]
        at += 1
    moves[at] = NONE
    return at + 1


@kernel
def measure(router: Router, speeds: Speeds, routes: Routes, intervals: I64) -> tuple[Table[F64], Table[F64]]:
    """Metres, seconds by `speeds`, and cost: for each step, and for each route."""
    steps, totals = np.empty((len(routes.arc), 3)), np.zeros((len(intervals), 3))
    for route, interval in enumerate(intervals):
        start, last = routes.first[route], routes.first[route + 1] - 1
        for place in range(start, last + 1):
            arc = routes.arc[place]
            length = np.float64(router.roads.length[arc])
            offset = routes.offsets[route, 0] if place == start else 0.0
            metres = max((routes.offsets[route, 1] if place == last else length) - offset, 0.0)
            steps[place, 0] = metres
            steps[place, 1] = seconds(speeds, arc, interval) * metres / max(length, LENGTH_FLOOR_M)
            if place == last:
                steps[place, 2] = stretch_cost(router, arc, metres, interval)
            else:
                steps[place, 2] = leaving_cost(router, routes.move[place], offset, interval)
            steps[place, 2] += routes.start_cost[route] if place == start else 0.0
            for column in range(3):
                totals[route, column] += steps[place, column]
    return steps, totals
