"""What a stored model predicts for trips, through the same routers that serve personal_route."""

import numpy as np

from prefdb_pl import db, planning, requests
from prefdb_pl.cch import Array
from prefdb_pl.kernels.routes import find_leg
from prefdb_pl.kernels.routing import Places
from prefdb_pl.kernels.training import Runs, overlap
from prefdb_pl.network import Network
from prefdb_pl.packing import Arrays
from prefdb_pl.preferences import Factors, Preference, costs_of
from prefdb_pl.requests import Requests
from prefdb_pl.training import trips


def ask(model_id: int, ids: list[int], preference: str | None) -> Requests:
    """The trips as requests. Closures are left out: they say nothing of how well a model predicts."""
    current = requests.served(model_id)
    local, weather, ends, names = trips.conditions(ids)
    drivers, fixed = current.drivers(names), requests.choice_of(current, preference)
    choice = current.choose(local, weather, ends, drivers) if fixed is None else np.full(len(ids), fixed)
    return Requests(
        current, ends, drivers, requests.interval_of(local), choice, (), fixed is None, [None] * len(ids), {}
    )


def from_first_to_last_arc(preference: Preference, factors: Factors, driven: Runs, intervals: Array) -> list[Array]:
    """The moves of the cheapest route for each driven one."""
    net, costs = preference.model.net, costs_of(preference)
    found = []
    for trip, interval in enumerate(intervals.tolist()):
        if trip % 16 == 0:
            db.allow_cancel()
        start, end = (int(net.moves.state_arc[state]) for state in _end_states(net, driven, trip))
        states = np.r_[end, net.moves.first_extra[end] : net.moves.first_extra[end + 1]].astype(np.int64)
        ends = Places(states, np.zeros(len(states)), np.zeros(len(states)))
        router = costs.router(interval)
        with planning.penalised(router, factors):
            found.append(find_leg(router, Places(np.array([start]), np.zeros(1), np.zeros(1)), ends, interval)[4][:-1])
    return found


def _end_states(net: Network, driven: Runs, trip: int) -> tuple[int, int]:
    return net.moves.tail[driven.move[driven.start[trip]]], net.moves.head[driven.move[driven.end[trip] - 1]]


def as_runs(routes: list[Array]) -> Runs:
    return trips.runs(np.cumsum([0, *map(len, routes)]), np.concatenate(routes))


def score(model_id: int, ids: list[int], preference: str | None) -> Arrays:
    """For each trip the preference chosen, and the overlap of its turns with the predicted ones."""
    asked = ask(model_id, ids, preference)
    net = asked.model.net
    driven, sizes = trips.routes(net, ids), np.empty((len(ids), 3), np.int32)
    for rows, chosen, factors in planning.groups(asked):
        part = trips.some(driven, rows)
        found = from_first_to_last_arc(chosen, factors, part, asked.interval[rows])
        sizes[rows] = overlap(net.move_turn, part, as_runs(found))
    return {"overlap": sizes, "choice": asked.choice}
