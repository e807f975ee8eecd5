"""What the terrain routing functions return."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prefdb_pl import db
from prefdb_pl.kernels.terrain_cost import CELL, COST, FORM, LENGTH, SLOPE, X
from prefdb_pl.terrain import costs
from prefdb_pl.terrain.area import Points
from prefdb_pl.terrain.grid import LANDFORMS, MARGIN, line_wkb
from prefdb_pl.terrain.planner import AVOIDED, Pieces, Planner

Row = dict[str, Any]
MAX_VIA = 1000
_SLOPE_EDGES = (-0.305, -0.105, 0.105, 0.305)
_SLOPE_BANDS = ("steep downhill", "downhill", "level", "uphill", "steep uphill")
_NO_ROUTE = dict.fromkeys(("distance_m", "duration_s", "cost", "climb_m", "descent_m", "geom"))
_CAUSES = {
    "invalid_input": "an argument is not a usable point, geometry or number",
    "no_route": "barriers part the ends",
    "off_map": "is outside the area, or where it has no data",
    "blocked": "is on impassable or avoided ground",
}


class Refused(Exception):
    """A request with no route. Its argument is the status."""


def valid_conditions(speed: float | None, temperature: float | None, precipitation: float | None) -> bool:
    finite = all(abs(one or 0) < 1e6 for one in (speed, temperature, precipitation))
    return finite and (speed is None or speed > 0) and (precipitation or 0) >= 0


class Request:
    """The arguments that the routing functions share, checked and brought onto the grid."""

    def __init__(
        self,
        area: str | None,
        origin: str | None,
        destination: str | None,
        temperature: float | None,
        precipitation: float | None,
        speed: float | None,
        via: list[Any] | None,
        avoid: str | None,
    ) -> None:
        points = [origin, *(via or ()), destination]
        usable = len(points) <= MAX_VIA + 2 and all(isinstance(point, str) for point in points)
        if area is None or not usable or not valid_conditions(speed, temperature, precipitation):
            raise Refused("invalid_input")
        self.costs = costs.published(area)
        self.area, self.timed = self.costs.area, speed is not None or self.costs.function["timed"]
        self.conditions = self.costs.conditions((speed, temperature, precipitation))
        self.plain = self.planner = Planner(self.costs, self.costs.by_slope(self.conditions))
        self.marks: NDArray[np.uint8] | None = None
        if avoid is not None:
            if not db.value("SELECT prefdb._terrain_usable($1::geometry)", avoid):
                raise Refused("invalid_input")
            self.marks = self.planner.new_marks()
            window, touched = self.area.touched(avoid)
            self.marks[window][touched] = AVOIDED
            self.planner = self.plain.marked(self.marks)
        self.stops = self._stops(points)

    def _stops(self, points: list[Any]) -> Points:
        found = db.query("SELECT * FROM prefdb._terrain_stops($1::int, $2::geometry[])", self.area.id, points)
        if not all(row["usable"] for row in found):
            raise Refused("invalid_input")
        stops = np.array([(row["x"], row["y"]) for row in found], float) + MARGIN
        held = self.area.holds(stops)
        cells = self.area.cells_at(np.where(held[:, None], stops, 0))
        for fault, wrong in (("off_map", self.planner.kinds(cells) == 0), ("blocked", self.planner.blocked(cells))):
            if wrong.any():
                raise Refused(f"{'origin' if wrong[0] else 'via' if wrong[1:-1].any() else 'destination'}_{fault}")
        return stops

    def best(self) -> Points:
        line = self.planner.route(self.stops)
        if line is None:
            raise Refused("no_route")
        return line

    def rises(self, line: Points, pieces: Pieces) -> NDArray[np.float64]:
        if not self.area.arrays["elevation"].size:
            return np.zeros(len(pieces))
        return np.diff(self.area.heights(np.vstack([line[:1], pieces[:, X:]])))

    def summary(self, line: Points) -> Row:
        pieces = self.plain.pieces(line)
        rises = self.rises(line, pieces)
        row = db.query("SELECT * FROM prefdb._terrain_line($1::int, $2::bytea)", self.area.id, line_wkb(line - MARGIN))[
            0
        ]
        level_m = pieces[:, LENGTH] @ np.exp(costs.log_hiking_pace(pieces[:, SLOPE]))
        return row | {
            "status": "ok",
            "duration_s": 3.6 * (row["distance_m"] if self.timed else float(level_m)) / self.conditions[0],
            "cost": float(pieces[:, COST].sum()),
            "climb_m": float(rises.clip(min=0).sum()),
            "descent_m": math.fabs(rises.clip(max=0).sum()),
        }


def summaries(choose: Callable[[Request], list[Points]], *arguments: Any) -> list[Row]:
    """A row for each route chosen, or one with the reason why there is none."""
    try:
        request = Request(*arguments)
        return [request.summary(line) for line in choose(request)]
    except Refused as refusal:
        return [_NO_ROUTE | {"status": refusal.args[0]}]


def summary(*arguments: Any) -> list[Row]:
    return summaries(lambda request: [request.best()], *arguments)


def route(*arguments: Any) -> str | None:
    row = summary(*arguments)[0]
    if row["status"] != "ok":
        _warn(row["status"])
    return row["geom"]


def _warn(status: str) -> None:
    stop, _, fault = status.partition("_")
    cause = _CAUSES.get(status) or f"{'a via point' if stop == 'via' else f'the {stop}'} {_CAUSES[fault]}"
    db.warn(f"no terrain route ({status}): {cause}")


def explain(*arguments: Any) -> list[Row]:
    try:
        request = Request(*arguments)
        return sorted(_parts(request, request.best()), key=lambda row: -row["cost"])
    except Refused as refusal:
        _warn(refusal.args[0])
        return []


def _parts(request: Request, line: Points) -> Iterator[Row]:
    pieces = request.plain.pieces(line)
    rises, cells = request.rises(line, pieces), pieces[:, CELL].astype(np.int64)
    groups = np.column_stack(
        [
            request.costs.class_of_kind[request.plain.kinds(cells)],
            np.digitize(pieces[:, SLOPE], _SLOPE_EDGES),
            request.costs.cells.reshape(-1, 4)[cells, FORM] >= LANDFORMS,
        ]
    )
    for number, band, trail in np.unique(groups, axis=0):
        mine = (groups == (number, band, trail)).all(axis=1)
        length, cost = float(pieces[mine, LENGTH].sum()), float(pieces[mine, COST].sum())
        yield {
            "code": request.area.classes[number]["code"],
            "class": request.area.classes[number]["name"],
            "slope": _SLOPE_BANDS[band],
            "learned_trail": bool(trail),
            "distance_m": length,
            "climb_m": float(rises[mine].clip(min=0).sum()),
            "cost": cost,
            "cost_per_m": cost / length,
            "share": cost / float(pieces[:, COST].sum()),
        }
