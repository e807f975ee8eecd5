"""Finding the routes for resolved requests, with the router that suits each."""

import functools
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from prefdb_pl import db
from prefdb_pl.cch import Array
from prefdb_pl.kernels.routes import Routes, find_routes, measure
from prefdb_pl.kernels.routing import Router
from prefdb_pl.preferences import BAND, Costs, Factors, Preference, costs_of
from prefdb_pl.requests import Requests
from prefdb_pl.via import route_via

# Customizing a million shortcuts pays from this many routes. Its time grows with the graph, a search's with the root.
SEARCHES_PER_CUSTOMIZATION = 440
EXACT_CHUNK, GUIDED_CHUNK = 512, 48  # routes between chances to cancel


@dataclass(slots=True)
class Plan:
    """The routes of some requests that share a preference."""

    rows: Array
    preference: Preference
    routes: Routes
    steps: Array  # metres, seconds and cost
    totals: Array


def plans(requests: Requests, via: Array | None = None, avoid: list[int] | None = None) -> Iterator[Plan]:
    """Covers every request that has no problem. `via` holds coordinates, `avoid` arc ids."""
    enough = 8 + SEARCHES_PER_CUSTOMIZATION * (len(requests.model.net.cch.hierarchy.upper) / 1e6) ** 0.5
    for members, preference, factors in groups(requests, avoid):
        costs = costs_of(preference)
        intervals = requests.interval[members] * costs.timed
        # Those of a busy interval get its true costs customized; the others share the bound of their band.
        batches = np.where(np.bincount(intervals)[intervals] >= enough, ~intervals, intervals // BAND)
        for batch in sorted(set(batches.tolist())):
            rows, exact = members[batches == batch], batch < 0
            router = exact_router(preference, ~batch, factors) if exact else costs.router(batch * BAND)
            for chunk in db.chunks(len(rows), EXACT_CHUNK if exact else GUIDED_CHUNK):
                with penalised(router, [] if exact else factors):
                    found = plan(requests, rows[chunk], preference, router, via)
                yield found
            if len(requests.ends) > 1:
                db.allow_cancel()


def plan(requests: Requests, rows: Array, preference: Preference, router: Router, via: Array | None) -> Plan:
    ends, intervals = requests.ends[rows], requests.interval[rows]
    if via is None or not len(via):
        routes = find_routes(router, ends, intervals)
    else:
        routes = route_via(router, np.vstack([ends[0, :2], via, ends[0, 2:]]), int(intervals[0]))
    return Plan(rows, preference, routes, *measure(router, requests.model.speeds, routes, intervals))


def groups(requests: Requests, avoid: list[int] | None = None) -> Iterator[tuple[Array, Preference, Factors]]:
    """Requests that share a preference, and arcs that cost more."""
    current, drivers = requests.model, requests.driver
    first_dislike = current.arrays["first_dislike"]
    fussy = requests.personal & (drivers >= 0) & (first_dislike[drivers + 1] > first_dislike[drivers])
    keys = zip(requests.choice.tolist(), np.where(fussy, drivers, -1).tolist(), requests.closures, strict=True)
    members = defaultdict(list)
    for row, key in enumerate(keys):
        if row not in requests.problems:
            members[key].append(row)
    for (choice, driver, closures), rows in members.items():
        factors: Factors = [current.dislikes(driver)] if driver >= 0 else []
        if avoid:
            factors.append((current.net.arcs_of(np.array(avoid))[0], np.inf))
        if closures:
            factors.append((current.net.arcs_of(closed_arcs(closures))[0], np.inf))
        yield np.array(rows), Preference(current, choice, requests.overrides), factors


def exact_router(preference: Preference, interval: int, factors: Factors) -> Router:
    """For many routes at one time of day, customizing the true costs pays."""
    costs = costs_of(preference)
    return costs.exact_router(interval, factors) if factors else _plain_router(costs, interval * costs.timed)


@functools.lru_cache(maxsize=1)
def _plain_router(costs: Costs, interval: int) -> Router:
    return costs.exact_router(interval, [])


def closed_arcs(closures: str) -> Array:
    return db.elements("arcs", "prefdb.closure WHERE id = ANY($1::text::int[])", np.int32, closures)


@contextmanager
def penalised(router: Router, factors: Factors) -> Iterator[None]:
    """The router's working memory is shared, so nothing else may run meanwhile."""
    try:
        for arcs, factor in factors:
            router.guided.penalty[arcs] *= factor
        yield
    finally:
        for arcs, _ in factors:
            router.guided.penalty[arcs] = 1
