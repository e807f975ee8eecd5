"""More than one route between the same ends."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from prefdb_pl.kernels.terrain_cost import CELL, COST, LENGTH, X
from prefdb_pl.terrain.area import Points, Window
from prefdb_pl.terrain.costs import GRADES
from prefdb_pl.terrain.planner import AVOIDED, Pieces, Planner
from prefdb_pl.terrain.routes import Refused, Request

MAX_ALTERNATIVES = 10
_NEAR = 0.03  # of the best route's length: closer than this, two routes go the same way
_MOST_SHARED = 0.5
_MOST_STRETCH = 1.5
_TOLL = 1.25  # for each earlier try that came near
# The power that the learned cost is raised to, and the metres of distance that a metre of climb is worth.
_BLENDS = ((0.6, 0), (0.3, 0), (0, 0), (0, 4), (0, 16), (0, 64), (0.5, 16), (1, 16))


def alternatives(request: Request, k: int | None) -> list[Points]:
    """The best route, then others found by making the ground near earlier tries ever dearer."""
    if k is None or not 1 <= k <= MAX_ALTERNATIVES:
        raise Refused("invalid_input")
    line = request.best()
    pieces = request.plain.pieces(line)
    limit = _MOST_STRETCH * pieces[:, COST].sum()
    reach = max(1, round(_NEAR * pieces[:, LENGTH].sum() / request.area.cell_m))
    marks = request.plain.new_marks() if request.marks is None else request.marks
    planner = request.plain.marked(marks, _TOLL ** np.arange(256))
    taken = request.plain.new_marks()
    routes: list[tuple[float, Points]] = []
    for attempt in range(4 * k if len(pieces) else 0):
        near, cost = request.plain.new_marks(), pieces[:, COST].sum()
        shared = pieces[:, LENGTH] @ taken.reshape(-1)[pieces[:, CELL].astype(np.int64)]
        keep = cost <= limit and shared <= _MOST_SHARED * pieces[:, LENGTH].sum()
        if keep:
            routes.append((cost if attempt else 0, line))
        if len(routes) == k:
            break
        for window in _windows(pieces, reach):
            marks[window] += (near[window] == 0) & (marks[window] != AVOIDED)
            near[window] = 1
            taken[window] |= keep
        line = _found(planner, request)
        pieces = request.plain.pieces(line)
    return [line for _, line in sorted(routes, key=lambda route: route[0])] or [line]


def _windows(pieces: Pieces, reach: int) -> Iterator[Window]:
    for column, row in pieces[:: max(1, reach // 2), X:].astype(int).tolist():
        yield np.s_[max(0, row - reach) : row + reach + 1, max(0, column - reach) : column + reach + 1]


def _found(planner: Planner, request: Request) -> Points:
    line = planner.route(request.stops)
    assert line is not None, "other finite costs cannot part the ends"
    return line


def tradeoffs(request: Request) -> list[Points]:
    """Routes of which none is beaten on distance, climb and cost at once; the cheapest first."""
    lines, table = [request.best()], request.plain.by_slope
    for power, climb in _BLENDS:
        if climb and not request.area.arrays["elevation"].size:
            continue
        blend = np.where(np.isinf(table), np.inf, table**power * (1 + climb * GRADES.clip(min=0)))
        planner = Planner(request.costs, blend, request.costs.by_form**power)
        lines.append(_found(planner if request.marks is None else planner.marked(request.marks), request))
    scores = np.array([_scores(request, line) for line in lines])
    front: list[int] = []
    for place in np.lexsort(scores.T[::-1]):
        # Within half a percent, or a metre, is no better.
        if not any((scores[other] <= scores[place] * 1.005 + 1).all() for other in front):
            front.append(place)
    return [lines[place] for place in front]


def _scores(request: Request, line: Points) -> NDArray[np.float64]:
    pieces = request.plain.pieces(line)
    climb = request.rises(line, pieces).clip(min=0).sum()
    return np.array([pieces[:, COST].sum(), pieces[:, LENGTH].sum(), climb])
