"""Asking the database what ground lies under legs, and under the routes planned in their place."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prefdb.database import Connection
from prefdb.payloads import encode, fetch
from prefdb.terrain.areas import Area
from prefdb.terrain.legs import Floats, Leg
from prefdb.workers import Workers

Function = dict[str, Any]  # a cost function; the server's terrain/costs.py describes it
_MOST_LEGS = 500  # in one call


@dataclass(frozen=True)
class Pieces:
    """One for each cell that each leg crosses, in each way of taking it."""

    leg: NDArray[Any]
    way: NDArray[Any]
    cover: NDArray[Any]  # the place of the cell's class in the area's list
    steepness: NDArray[Any]
    relief: NDArray[Any]
    cell: NDArray[Any]  # column and row
    slope: NDArray[Any]
    length: NDArray[Any]
    cost: NDArray[Any]
    end: NDArray[Any]  # metres east and north of the leg's start

    def totals(self, values: NDArray[Any], owner: NDArray[Any], classes: int = 1) -> Floats:
        """Sums by way (of two), owner of each leg, and class if there are several."""
        shape = (2, int(owner.max(initial=0)) + 1, classes)
        places = np.ravel_multi_index((self.way, owner[self.leg], self.cover % classes), shape)
        return np.bincount(places, values, np.prod(shape)).reshape(shape).astype(float)

    def shares(self, owner: NDArray[Any], classes: int) -> Floats:
        lengths = self.totals(self.length, owner, classes)
        return lengths / np.maximum(lengths.sum(axis=2, keepdims=True), 1e-9)

    def mean_slopes(self, owner: NDArray[Any], classes: int) -> Floats:
        lengths = self.totals(self.length, owner, classes)
        return self.totals(self.slope * self.length, owner, classes) / np.maximum(lengths, 1e-9)


def conditions_of(legs: Sequence[Leg], function: Function) -> Floats:
    known = np.array([leg.conditions for leg in legs])
    return np.where(np.isnan(known), function["typical"], known)


def terms_of(function: Function, slopes: NDArray[Any], conditions: Floats) -> NDArray[np.float32]:
    """Rows of 1, slope, speed, temperature and precipitation, as the quadratics take them."""
    raw = np.column_stack([slopes, conditions]).clip(function["low"], function["high"])
    return np.column_stack([np.ones(len(raw)), (raw - function["centre"]) / function["scale"]]).astype(np.float32)


@dataclass(frozen=True)
class Survey:
    workers: Workers
    area: Area

    def __call__(self, function: Function, legs: Sequence[Leg], *ways: str, scoring: Function | None = None) -> Pieces:
        """The ways are `walked`, `matched` to the cheapest line near the fixes, `planned`, `straight` and `around`."""
        texts = json.dumps(function), scoring and json.dumps(scoring)
        conditions, size = conditions_of(legs, function), min(_MOST_LEGS, -(-len(legs) // len(self.workers)))

        def ask(conn: Connection, start: int) -> dict[str, NDArray[Any]]:
            lines = [leg.line for leg in legs[start : start + size]]
            first = np.cumsum([0, *map(len, lines[:-1])])
            request = encode(points=np.vstack(lines), first=first, conditions=conditions[start : start + size])
            columns = fetch(conn, "_terrain_survey(%s, %s, %s, %s, %b)", self.area.name, *texts, list(ways), request)
            return columns | {"leg": columns["leg"] + start}

        answers = list(self.workers.map(ask, range(0, len(legs), size)))
        return Pieces(**{name: np.concatenate([answer[name] for answer in answers]) for name in answers[0]})
