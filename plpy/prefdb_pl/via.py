"""A route through via points. It keeps its direction and its turn restrictions as it passes each."""

from typing import NamedTuple

import numpy as np

from prefdb_pl import db
from prefdb_pl.cch import Array
from prefdb_pl.kernels import routes
from prefdb_pl.kernels.routes import Routes, find_leg, places_near
from prefdb_pl.kernels.routing import Places, Router


class Arrival(NamedTuple):
    """The cheapest way to one place, from the origin through all earlier points."""

    state: int
    offset: float
    cost: float
    start: tuple[float, float]  # the offset and cost at the origin
    arcs: Array
    moves: Array


def route_via(router: Router, points: Array, interval: int) -> Routes:
    for connected in (False, True):
        snapped = [
            places_near(router, lon, lat, connected, not at, interval) for at, (lon, lat) in enumerate(points.tolist())
        ]
        missing = [at for at, (places, _) in enumerate(snapped) if not len(places.state)]
        if missing and not connected:
            ends = {0: routes.ORIGIN_OFF_NETWORK, len(points) - 1: routes.DESTINATION_OFF_NETWORK}
            return _routes(ends.get(missing[0], routes.VIA_OFF_NETWORK), (np.nan, np.nan))
        distances = (snapped[0][1], snapped[-1][1])
        if not missing and (arrivals := _arrivals(router, [places for places, _ in snapped], interval)):
            return _routes(routes.OK, distances, min(arrivals, key=lambda arrival: arrival.cost))
    return _routes(routes.NO_ROUTE, distances)


def _arrivals(router: Router, stops: list[Places], interval: int) -> list[Arrival]:
    none = np.empty(0, np.uint32)
    arrivals = [
        Arrival(state, offset, cost, (offset, cost), none, none) for state, offset, cost in zip(*stops[0], strict=True)
    ]
    for stop in stops[1:]:
        if not arrivals:
            break
        db.allow_cancel()
        starts = Places(*(np.array([arrival[field] for arrival in arrivals]) for field in range(3)))
        earlier, arrivals = arrivals, []
        for at in range(len(stop.state)):
            end = Places(*(part[at : at + 1] for part in stop))
            cost, start, _, arcs, moves = find_leg(router, starts, end, interval)
            if cost < np.inf:
                before = earlier[start]
                joined = (np.append(before.arcs[:-1], arcs), np.append(before.moves[:-1], moves))
                arrivals.append(Arrival(stop.state[at], stop.offset[at], cost, before.start, *joined))
    return arrivals


def _routes(status: int, snapped: tuple[float, float], arrival: Arrival | None = None) -> Routes:
    arcs, moves = (arrival.arcs, arrival.moves) if arrival else (np.empty(0, np.uint32),) * 2
    (start, start_cost), end = (arrival.start, arrival.offset) if arrival else ((0.0, 0.0), 0.0)
    return Routes(
        np.array([status], np.uint8),
        np.array([snapped]),
        np.array([[start, end]]),
        np.array([start_cost]),
        np.array([0, len(arcs)]),
        arcs,
        moves,
    )
