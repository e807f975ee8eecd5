"""explain_route: a route's cost, feature by feature, beside the fastest route's."""

from typing import Any, NamedTuple

import numpy as np

from prefdb_pl import planning
from prefdb_pl.cch import Array
from prefdb_pl.kernels.pricing import LENGTH_FLOOR_M
from prefdb_pl.network import seconds_at
from prefdb_pl.planning import Plan
from prefdb_pl.preferences import Factors, Preference, costs_of
from prefdb_pl.routing import Question, Row


class Account(NamedTuple):
    """For each feature, over a whole route."""

    amount: Array
    plain_cost: Array  # before any multiplier
    cost: Array


def explain(given: dict[str, Any]) -> list[Row]:
    """Rows of the SQL type `route_explanation`, without the unit."""
    question = Question(given)
    plan = question.plan_or_warn()
    fastest = plan and Question(given | {"preference": "fastest", "weights": None}).plan_or_warn()
    if not (plan and fastest):
        return []
    [(_, preference, factors)] = planning.groups(question.requests, question.avoid)
    interval = int(question.requests.interval[0])
    own, other = (_account(route, preference, factors, interval) for route in (plan, fastest))
    columns = (
        own.amount,
        other.amount,
        preference.weights,
        np.divide(own.cost, own.plain_cost, out=np.ones(len(own.cost)), where=own.plain_cost > 0),
        own.cost,
        other.cost,
        own.cost / (own.cost.sum() or 1),
    )
    names = preference.model.net.feature_names
    return list(zip(names, *(column.tolist() for column in columns), strict=True))


def _account(plan: Plan, preference: Preference, factors: Factors, interval: int) -> Account:
    """As in kernels.pricing. The last step ends on its arc, so it makes no turn."""
    net, pricing = preference.model.net, costs_of(preference).pricing
    arcs, moves = plan.routes.arc, plan.routes.move[:-1]
    driven = plan.steps[:, 0] / np.maximum(net.roads.length[arcs], LENGTH_FLOOR_M)
    turns = np.pad(net.arrays["turn_features"][net.move_turn[moves]], ((0, 1), (0, 0)))
    amounts = np.hstack([net.arrays["arc_features"][arcs] * driven[:, None], turns])
    amounts[:, 0] = driven * seconds_at(pricing.speeds, interval, arcs)
    multiplier = np.append(pricing.multiplier[moves], pricing.arc_multiplier[arcs[-1]])
    router = costs_of(preference).router(0)
    with planning.penalised(router, factors):
        multiplier *= np.nan_to_num(router.guided.penalty[arcs], posinf=1)
    costs = amounts * preference.weights
    # The seconds shown are the summary's: learned ones, even where the map's speeds chose the route.
    amounts[:, 0] = plan.steps[:, 1]
    return Account(amounts.sum(axis=0), costs.sum(axis=0), multiplier @ costs)
