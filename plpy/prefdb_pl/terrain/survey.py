"""What training and evaluation ask of the planner, for many stretches of track at once."""

import functools
import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prefdb_pl import db, payloads
from prefdb_pl.kernels.terrain_cost import BLOCK_BITS, CELL, COST, LENGTH, SLOPE, X
from prefdb_pl.terrain.area import Points, find
from prefdb_pl.terrain.costs import Costs, default_function, published
from prefdb_pl.terrain.grid import LANDFORMS, MARGIN, RELIEF
from prefdb_pl.terrain.planner import Pieces, Planner

GPS_ERROR_M = 20
# Far from a track, near it, and under it. Were near as good as under, a class wrongly thought dear would stay so.
_TOLLS = np.r_[30, 1.3, np.ones(254)]
_SQUARE = np.mgrid[-1:1:9j, -1:1:9j].reshape(2, -1).T


def function_of(name: str, default: bool) -> str:
    costs = published(name)
    untrained = default_function(costs.area)
    classes = untrained["classes"] | costs.function["classes"]  # the area may have gained some
    return json.dumps(untrained if default else costs.function | {"classes": classes})


def survey(name: str, function: str, scoring: str | None, ways: list[str], request: bytes) -> bytes:
    """The pieces of each leg, taken in each of the ways. A leg that cannot be planned gives none.

    Costs are under `scoring` where it is given.
    """
    area = find(name)[0]
    costs = Costs(area, json.loads(function))
    judge = Costs(area, json.loads(scoring)) if scoring else costs
    legs = payloads.decode(request)
    points = legs["points"].astype(float).reshape(-1, 2) + MARGIN
    if not area.holds(points).all():
        db.fail("a track leaves the area")
    found = []
    for leg, (line, row) in enumerate(zip(np.split(points, legs["first"][1:]), legs["conditions"], strict=True)):
        db.allow_cancel()
        conditions = tuple(row.tolist())
        planner = Planner(costs, costs.by_slope(conditions))
        pricer = Planner(judge, judge.by_slope(conditions)) if scoring else planner
        line = _trimmed(planner, line)
        taken = [_take(way, planner, pricer, line) for way in ways] if len(line) > 1 else []
        if all(len(pieces) for pieces in taken):
            found += [(leg, way, line[0], pieces) for way, pieces in enumerate(taken)]
    return payloads.encode(_columns(costs, found))


def _trimmed(planner: Planner, line: Points) -> Points:
    """From the first fix on passable ground to the last."""
    passable = np.flatnonzero(~planner.blocked(planner.area.cells_at(line)))
    return line[passable[0] : passable[-1] + 1] if len(passable) else line[:0]


def _take(way: str, planner: Planner, pricer: Planner, line: Points) -> Pieces:
    route: Points | None = line
    if way == "around":
        return _around(planner, line)
    if way == "planned":
        route = planner.route(line[[0, -1]])
    elif way == "matched":
        route = _along(planner, line).route(line[[0, -1]])
    elif way == "straight":
        route = line[[0, -1]]
    return pricer.pieces(line[:0] if route is None else route)


def _along(planner: Planner, line: Points) -> Planner:
    """A planner that keeps within a receiver's error of the line: it undoes offsets, jitter and dithering."""
    pieces, marks = planner.pieces(line), planner.new_marks()
    near = (pieces[:, None, X:] + _disc(GPS_ERROR_M / planner.area.cell_m)).reshape(-1, 2)
    marks.reshape(-1)[planner.area.cells_at(near[planner.area.holds(near)])] = 1
    marks.reshape(-1)[pieces[:, CELL].astype(np.int64)] = 2
    return planner.marked(marks, _TOLLS)


@functools.lru_cache(maxsize=1)
def _disc(radius: float) -> Points:
    steps = np.linspace(-radius, radius, min(17, 2 * int(radius) + 3))
    offsets = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    return offsets[np.hypot(*offsets.T) <= radius * 1.001]


def _around(planner: Planner, line: Points) -> Pieces:
    """An even sample of the ground within a quarter of the line's extent, each point as a metre's piece."""
    along = planner.pieces(line)[:, X:]
    reach = max(8, np.ptp(line, axis=0).max() / 4)
    points = (along[:: len(along) // 8 + 1, None] + reach * _SQUARE).reshape(-1, 2)
    points = points[planner.area.holds(points)]
    pieces = np.zeros((len(points), X + 2))
    pieces[:, CELL], pieces[:, LENGTH], pieces[:, X:] = planner.area.cells_at(points), 1, points
    return pieces


def _columns(costs: Costs, found: list[tuple[int, int, Any, Pieces]]) -> dict[str, Any]:
    area, counts = costs.area, [len(pieces) for *_, pieces in found]
    pieces = np.vstack([np.empty((0, X + 2)), *(pieces for *_, pieces in found)])
    leg, way = (np.repeat(np.array([each[place] for each in found], np.int32), counts) for place in (0, 1))
    start = np.repeat(np.reshape([each[2] for each in found], (-1, 2)), counts, axis=0)
    cell = pieces[:, CELL].astype(np.int64)
    row, column = np.divmod(cell, area.shape[1])
    _, kind, _, form = costs.cells.reshape(-1, 4)[cell].T
    block = (start.astype(np.int64) >> BLOCK_BITS) @ (1, (area.shape[1] >> BLOCK_BITS) + 1)
    metres = np.einsum("nij,nj->ni", area.arrays["frames"][block].reshape(-1, 2, 2), pieces[:, X:] - start)
    steepness, relief = np.divmod(form % LANDFORMS, len(RELIEF) + 1)
    columns: dict[str, NDArray[Any]] = {
        "leg": leg,
        "way": way,
        "cover": costs.class_of_kind[kind].astype(np.int16),
        "steepness": steepness,
        "relief": relief,
        "cell": np.column_stack([column, row]).astype(np.int32) - MARGIN,
        "slope": pieces[:, SLOPE].astype(np.float32),
        "length": pieces[:, LENGTH].astype(np.float32),
        "cost": pieces[:, COST].astype(np.float32),
        "end": metres.astype(np.float32),
    }
    # A track may stray over water, where it has no cost to compare.
    return {name: values[~costs.impassable[kind]] for name, values in columns.items()}
