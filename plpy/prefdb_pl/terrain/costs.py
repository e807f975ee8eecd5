"""An area's cost function, and the tables it gives under some conditions.

The log of the cost of a metre is the sum of: its class's quadratic in the slope, speed, temperature and
precipitation; the bells that tuning added to that class; a curve over the slope; terms for the landform;
and a discount on a trail. The function is one JSON document, stored with a model or sent as a draft.
"""

import functools
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prefdb_pl import cache, db
from prefdb_pl.kernels.terrain_cost import FORM, KIND, LEVEL, SLOPES
from prefdb_pl.packing import Arrays
from prefdb_pl.terrain.area import Area, find
from prefdb_pl.terrain.grid import LANDFORMS, MARGIN, MAX_KINDS

GRADES = (np.arange(SLOPES) - LEVEL) / 100
MAX_WEAR = 5
_WEAR_FACTOR = 0.7
_LOG_RANGE = np.log([1e-3, 1e5])  # of any one part of the function
_MOST_TUNING = 3.0
_KNOTS = (-1.3, -0.8, -0.6, -0.45, -0.3, -0.2, -0.12, -0.05, 0.0, 0.05, 0.12, 0.2, 0.3, 0.45, 0.6, 0.8, 1.3)


def log_hiking_pace(grade: Any) -> Any:
    """Tobler's hiking function, against the pace on level ground."""
    return 3.5 * (np.abs(np.add(grade, 0.05)) - 0.05)


def default_function(area: Area) -> dict[str, Any]:
    """Each class's own cost, the hiking function, and a growing penalty for ground steeper than 30 degrees."""
    return {
        "typical": [5.0, 15.0, 0.0],
        "timed": False,  # whether the typical speed is that of real tracks
        "from_tracks": False,  # whether the typical conditions are
        "centre": [0.0] * 4,
        "scale": [1.0] * 4,
        "low": [-1.3, 0.0, -60.0, 0.0],
        "high": [1.3, 100.0, 60.0, 500.0],
        "classes": {str(each["code"]): _constant(each["cost"] or 1) for each in area.classes},
        "knots": _KNOTS,
        "slope": log_hiking_pace(_KNOTS).tolist(),
        "steepness": np.log([1, 1, 1, 1, 1.2, 2, 4, 10]).tolist(),
        "relief": [0.0] * 5,
        "updates": [],  # class, region (from 1; 0 is everywhere), four centres, four widths, height
        "regions": [],
        "trails": [],  # column, row, wear
        "grid": [*area.transform, *area.shape],  # that the trails are on
    }


def _constant(cost: float) -> list[list[float]]:
    return np.diag([np.log(cost), 0, 0, 0, 0]).tolist()


class Costs:
    def __init__(self, area: Area, function: dict[str, Any], digest: str | None = None) -> None:
        self.area, self.function = area, function
        self.centre, self.scale, self.low, self.high = (
            np.array(function[name], float) for name in ("centre", "scale", "low", "high")
        )
        self.updates = np.array(function["updates"], float).reshape(-1, 11)
        layer = _layer_of(area, function, digest)
        self.cells, self.class_of_kind = layer["cells"], layer["class_of_kind"]
        classes = [area.classes[number] for number in self.class_of_kind[1:]]
        self.quadratics = np.array(
            [function["classes"].get(str(each["code"])) or _constant(each["cost"] or 1) for each in classes], float
        )
        self.impassable = np.array([True] + [each["cost"] is None for each in classes])
        codes = np.array([each["code"] for each in classes])
        self.applies = (codes[:, None] == self.updates[:, 0]) & layer["regions"][1:, self.updates[:, 1].astype(int)]
        self.curve = np.interp(GRADES, function["knots"], function["slope"])
        landform = np.add.outer(function["steepness"], function["relief"]).reshape(LANDFORMS)
        forms = np.add.outer(np.arange(MAX_WEAR + 1) * np.log(_WEAR_FACTOR), landform).ravel()
        self.by_form = np.ones(256, np.float32)
        self.by_form[: len(forms)] = _sane(forms)
        self.forms = layer["forms"]
        self._last: tuple[Any, Any] = (None, None)

    def conditions(self, given: Sequence[float | None]) -> tuple[float, ...]:
        """Speed, temperature and precipitation, with the typical ones for any not given."""
        return tuple(usual if one is None else one for one, usual in zip(given, self.function["typical"], strict=True))

    def by_slope(self, conditions: tuple[float, ...]) -> NDArray[np.float32]:
        """The cost of a metre by kind and slope. Conditions past those seen count as the nearest seen."""
        if self._last[0] != conditions:
            raw = np.empty((SLOPES, 4))
            raw[:, 0], raw[:, 1:] = GRADES, conditions
            terms = np.ones((SLOPES, 5))
            terms[:, 1:] = (raw.clip(self.low, self.high) - self.centre) / self.scale
            log = self.quadratics.reshape(-1, 25) @ (terms[:, :, None] * terms[:, None]).reshape(-1, 25).T
            table = np.empty((len(self.impassable), SLOPES), np.float32)
            table[1:] = _sane(log + self.curve + self._tuning(conditions))
            table[self.impassable] = np.inf
            self._last = conditions, table
        return self._last[1]

    def _tuning(self, conditions: tuple[float, ...]) -> Any:
        if not len(self.updates):
            return 0
        away = (((self.updates[:, 3:6] - conditions) / self.updates[:, 7:10]) ** 2).sum(axis=1)
        near = np.flatnonzero(away < 16)  # beyond four widths a bell is nothing
        heights = self.applies[:, near] * (self.updates[near, 10] * np.exp(-away[near] / 2))
        bells = np.exp(-(((GRADES - self.updates[near, 2:3]) / self.updates[near, 6:7]) ** 2).astype(np.float32) / 2)
        return (heights @ bells).clip(-_MOST_TUNING, _MOST_TUNING)


def _sane(log: NDArray[Any]) -> NDArray[Any]:
    """Positive and finite, whatever the function holds: the search relies on it."""
    return np.exp(np.fmax(np.fmin(log, _LOG_RANGE[1]), _LOG_RANGE[0]).astype(np.float32))


def _original(area: Area) -> Arrays:
    kinds = len(area.classes) + 1
    forms = np.arange(LANDFORMS) if area.arrays["elevation"].size else area.arrays["cells"][0, :1, FORM]
    return {
        "cells": area.arrays["cells"],
        "class_of_kind": np.arange(kinds) - 1,
        "regions": np.ones((kinds, 1), bool),
        "forms": forms.astype(np.int64),
    }


def _layer_of(area: Area, function: dict[str, Any], digest: str | None) -> Arrays:
    """A published function's layer is shared in a file; a draft's is this connection's own."""
    trails = function["trails"] if function["grid"] == [*area.transform, *area.shape] else []
    regions = function["regions"]
    if not trails and not regions:
        return _original(area)
    if not digest:
        return _draft_layer(area, json.dumps([trails, regions]))
    return cache.arrays(f"terrain-{area.id}-model", f"{area.revision}-{digest}", lambda: _layer(area, trails, regions))


def _layer(area: Area, trails: list[list[int]], regions: list[str]) -> Arrays:
    """The cells with trails worn in, and a kind of its own for each class in each overlap of regions."""
    layer = _original(area)
    cells, class_of_kind, inside = layer["cells"].copy(), layer["class_of_kind"], layer["regions"]
    column, row, wear = np.array(trails, np.int64).reshape(-1, 3).T
    cells[row + MARGIN, column + MARGIN, FORM] += (LANDFORMS * wear.clip(0, MAX_WEAR)).astype(np.uint8)
    forms = np.union1d(layer["forms"], cells[row + MARGIN, column + MARGIN, FORM])
    for region in regions:
        window, touched = area.touched(region)
        kinds = cells[window][..., KIND]
        touched &= kinds > 0
        present = np.flatnonzero(np.bincount(kinds[touched]))
        if len(class_of_kind) + len(present) > MAX_KINDS:
            db.fail(
                f"the area's classes, counted again for each tuned region, number over {MAX_KINDS - 1}",
                "Join regions into one, or train again to start afresh.",
                db.LIMIT_EXCEEDED,
            )
        kinds[touched] = len(class_of_kind) + np.searchsorted(present, kinds[touched])
        new = np.arange(len(inside) + len(present)) >= len(inside)
        inside = np.column_stack([np.vstack([inside, inside[present]]), new])
        class_of_kind = np.append(class_of_kind, class_of_kind[present])
    return {"cells": cells, "class_of_kind": class_of_kind, "regions": inside, "forms": forms}


@functools.lru_cache(maxsize=1)
def _draft_layer(area: Area, trails_and_regions: str) -> Arrays:
    return _layer(area, *json.loads(trails_and_regions))


def published(name: str | None) -> Costs:
    return _published(*find(name))


@functools.lru_cache(maxsize=4)
def _published(area: Area, digest: str | None) -> Costs:
    if not digest:
        return Costs(area, default_function(area))
    text = db.value("SELECT function::text FROM prefdb.terrain_model WHERE digest = $1::text LIMIT 1", digest)
    return Costs(area, json.loads(text), digest)
