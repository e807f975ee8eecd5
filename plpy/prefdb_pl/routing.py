"""What the personal_route family returns."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from prefdb_pl import db, planning
from prefdb_pl.kernels import routes
from prefdb_pl.kernels.routes import OK, STATUSES, places_near
from prefdb_pl.kernels.snapping import MAX_SNAP_M
from prefdb_pl.planning import Plan
from prefdb_pl.preferences import FASTEST, Preference, costs_of
from prefdb_pl.requests import Requests, coordinates, resolve

MAX_VIA = 1000
Row = tuple[Any, ...]


class Question:
    """One call of a routing function, from the SQL type `_question`."""

    def __init__(self, given: dict[str, Any]) -> None:
        ends = coordinates([given["origin"], given["destination"]]).reshape(1, 4)
        self.requests = resolve(
            [given["driver"]], ends, [given["moment"]], [given["weather"]], given["preference"], given["weights"]
        )
        self.avoid = given["avoid"]
        if self.avoid == [-1]:
            self.requests.problems.setdefault(0, "avoid is not a shape in a known SRID")
        self.via = coordinates(given["via"]) if given["via"] else None
        if self.via is not None and not (len(self.via) <= MAX_VIA and (np.abs(self.via) <= (180, 90)).all()):
            self.requests.problems.setdefault(0, f"via must hold at most {MAX_VIA} points, all valid")

    def plan(self) -> Plan | None:
        return next(planning.plans(self.requests, self.via, self.avoid), None)

    def plan_or_warn(self) -> Plan | None:
        plan = self.plan()
        if plan and plan.routes.status[0] == OK:
            return plan
        self.warn(plan.routes.status[0] if plan else routes.INVALID_INPUT)
        return None

    def warn(self, status: int) -> None:
        hint = None
        if status == routes.INVALID_INPUT:
            cause = self.requests.problems[0]
            hint = "Give other coordinates their SRID with ST_SetSRID." if "longitude" in cause else None
        elif status == routes.NO_ROUTE:
            cause = "no open road leads from the origin to the destination"
        else:
            name = STATUSES[status].removesuffix("_off_network").replace("via", "via point")
            cause = f"the {name} is more than {MAX_SNAP_M / 1000:g} km from any road"
        if status != routes.NO_ROUTE and self._looks_swapped():
            cause += "; its longitude and latitude look swapped"
            hint = "A point is ST_Point(longitude, latitude)."
        db.warn(f"no route: {cause}", hint)

    def _looks_swapped(self) -> bool:
        router = costs_of(Preference(self.requests.model, FASTEST)).router(0)

        def on_network(lon: float, lat: float) -> bool:
            return len(places_near(router, lon, lat, False, False, 0)[0].state) > 0

        points = [*self.requests.ends.reshape(2, 2), *(() if self.via is None else self.via[:MAX_VIA])]
        return any(on_network(lat, lon) and not on_network(lon, lat) for lon, lat in points)


def route(given: dict[str, Any]) -> bytes | None:
    plan = Question(given).plan_or_warn()
    return lines(plan)[0] if plan else None


def summary(given: dict[str, Any]) -> Row:
    question = Question(given)
    return summaries(question.requests, planning.plans(question.requests, question.via, question.avoid))[0]


def batch(
    drivers: list[str | None], origins: list[bytes | None], destinations: list[bytes | None],
    moments: list[float], weathers: list[str | None], preference: str | None, weights: str | None,
    model_id: int | None,
) -> list[Row]:  # fmt: skip
    ends = np.hstack([coordinates(origins), coordinates(destinations)])
    requests = resolve(drivers, ends, moments, weathers, preference, weights, model_id)
    return summaries(requests, planning.plans(requests))


def lines(plan: Plan) -> list[bytes | None]:
    return plan.preference.model.net.lines(plan.routes.first, plan.routes.arc, plan.routes.offsets)


def summaries(requests: Requests, plans: Iterator[Plan]) -> list[Row]:
    """Rows of the SQL type `_summary`, in the order of the requests."""
    known = (requests.driver >= 0).tolist()
    rows: list[Row] = [
        (STATUSES[routes.INVALID_INPUT], None, None, None, None, is_known, None, None, None) for is_known in known
    ]
    for plan in plans:
        name, found = plan.preference.name, plan.routes
        columns = (plan.rows.tolist(), found.status.tolist(), plan.totals.tolist(), found.snapped.tolist(), lines(plan))
        for row, status, totals, snapped, line in zip(*columns, strict=True):
            if status != OK:
                totals, snapped = (None, None, None), snapped if status == routes.NO_ROUTE else (None, None)
            rows[row] = (STATUSES[status], *totals, name, known[row], *snapped, line)
    return rows


def steps(given: dict[str, Any]) -> list[Row]:
    """For each step its arc's id, cost, metres, seconds and line."""
    plan = Question(given).plan_or_warn()
    if not plan:
        return []
    net, arcs = plan.preference.model.net, plan.routes.arc
    offsets = np.column_stack([np.zeros(len(arcs)), net.roads.length[arcs]])
    offsets[0, 0], offsets[-1, 1] = plan.routes.offsets[0]
    columns = (net.arc_id[arcs].tolist(), *plan.steps.T.tolist(), net.lines(np.arange(len(arcs) + 1), arcs, offsets))
    return list(zip(*columns, strict=True))


def edges(given: dict[str, Any]) -> Row:
    """The turns, sources, targets and costs of the moves that are open."""
    requests = Question(given).requests
    if requests.problems:
        db.fail(requests.problems[0])
    net = requests.model.net
    [(_, preference, factors)] = planning.groups(requests)
    cost, penalty = costs_of(preference).true_costs(int(requests.interval[0]), factors)
    is_open = np.isfinite(penalty[net.move_arc]) & np.isfinite(penalty[net.moves.state_arc[net.moves.head]])
    sources, targets = (net.arrays["state_id"][end[is_open]].tolist() for end in (net.moves.tail, net.moves.head))
    turns = net.turn_id[net.move_turn[is_open]].tolist()
    return turns, sources, targets, cost[is_open].tolist()
