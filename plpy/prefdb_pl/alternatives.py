"""personal_route_alternatives, by the penalty method: make each route found dearer, and search again."""

from typing import Any

import numpy as np

from prefdb_pl import db, planning, routing
from prefdb_pl.cch import Array
from prefdb_pl.kernels.routes import OK, measure
from prefdb_pl.network import Network
from prefdb_pl.planning import Plan
from prefdb_pl.preferences import costs_of
from prefdb_pl.routing import Question, Row

MAX_K = 10
SEARCHES_PER_ROUTE = 4
PENALTY = 1.25
EXIT_SHARE = 0.02  # of a route's length: the price of leaving it, so that dodging one block does not pay
MAX_SHARED = 0.7  # of the shorter route's length
MAX_COST, MAX_DISTANCE = 1.5, 2.0  # times the best route's


def alternatives(given: dict[str, Any], k: int | None) -> list[Row]:
    """Rows of the SQL type `_summary`, the cheapest first. Where there is no route, one row says why."""
    question = Question(given)
    if k is None or not 1 <= k <= MAX_K:
        db.fail(f"k must be from 1 to {MAX_K}, not {'NULL' if k is None else k}")
    best = question.plan()
    if not best or best.routes.status[0] != OK:
        return routing.summaries(question.requests, iter([best] if best else []))
    others = sorted(_others(question, best, k - 1), key=lambda plan: plan.totals[0, 2])
    return [routing.summaries(question.requests, iter([plan]))[0] for plan in (best, *others)]


def _others(question: Question, best: Plan, count: int) -> list[Plan]:
    requests, net = question.requests, question.requests.model.net
    [(rows, preference, factors)] = planning.groups(requests, question.avoid)
    router = costs_of(preference).router(int(requests.interval[0]))
    kept, latest, penalties = [best], best, list(factors)
    for _ in range(SEARCHES_PER_ROUTE * (count + 1)):
        if len(kept) > count:
            break
        db.allow_cancel()
        exits = _exits(net, latest.routes.arc)
        toll = 1 + EXIT_SHARE * best.totals[0, 0] / np.maximum(net.roads.length[exits], 1)
        penalties += [(latest.routes.arc, PENALTY), (exits, toll if latest is kept[-1] else 1.0)]
        with planning.penalised(router, penalties):
            latest = planning.plan(requests, rows, preference, router, question.via)
        with planning.penalised(router, factors):
            latest.steps, latest.totals = measure(router, requests.model.speeds, latest.routes, requests.interval)
        metres, _, cost = latest.totals[0]
        reasonable = cost <= MAX_COST * best.totals[0, 2] and metres <= MAX_DISTANCE * best.totals[0, 0]
        if reasonable and all(_differ(latest, plan) for plan in kept):
            kept.append(latest)
    return kept[1:]


def _exits(net: Network, arcs: Array) -> Array:
    """The arcs by which one can turn off a route."""
    return np.setdiff1d(net.moves.state_arc[net.moves.head[net.moves_from(arcs)]], arcs)


def _differ(one: Plan, other: Plan) -> bool:
    shared = one.steps[np.isin(one.routes.arc, other.routes.arc), 0].sum()
    return bool(shared < MAX_SHARED * min(one.totals[0, 0], other.totals[0, 0]))
