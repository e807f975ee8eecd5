"""Cost functions: the stored ones, one that a user writes, and how they read."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from psycopg.types.json import Jsonb

from prefdb import models
from prefdb.database import Connection, value
from prefdb.errors import PrefdbError
from prefdb.terrain.areas import Area
from prefdb.terrain.legs import Leg
from prefdb.terrain.survey import Function, terms_of

TERMS = ("cost", "slope", "speed_kmh", "temperature_c", "precipitation_mm")
_STEEPEST = 0.6  # past this grade only the slope curve, not a class's quadratic, goes on changing


def stored(conn: Connection, area: Area, untrained: bool = False) -> Function:
    return value(conn, "SELECT _terrain_function(%s, %s)", area.name, untrained)


def publish(
    conn: Connection, area: Area, function: Function, settings: Mapping[str, Any], scores: Mapping[str, Any]
) -> int:
    with models.draft(conn, settings, area.name) as model:
        conn.execute("INSERT INTO terrain_model (model_id, function) VALUES (%s, %s)", [model, Jsonb(function)])
        models.publish(conn, model, scores)
    return model


def with_medians(function: Function, tracks: Sequence[Leg]) -> Function:
    """Routes default to the tracks' median conditions."""
    seen = _seen(tracks)
    typical = [
        float(np.median(known)) if len(known) else usual for known, usual in zip(seen, function["typical"], strict=True)
    ]
    return function | {"typical": typical, "timed": len(seen[0]) > 0, "from_tracks": True}


def with_ranges(function: Function, area: Area, tracks: Sequence[Leg]) -> Function:
    """Scale the terms to the conditions seen, and hold them there: a quadratic is wild beyond its data."""
    function = with_medians(function, tracks)
    low, high = np.array(
        [
            [-_STEEPEST * area.has_elevation, *function["typical"]],
            [_STEEPEST * area.has_elevation, *function["typical"]],
        ]
    )
    centre = (low + high) / 2
    for place, known in enumerate(_seen(tracks), 1):
        if len(known):
            usual = np.percentile(known, [1, 99])
            low[place], high[place] = usual if np.ptp(usual) else (known.min(), known.max())
            centre[place] = known.clip(low[place], high[place]).mean()
    # A condition that barely varied is not blown up into one that did.
    scale = np.maximum((high - low) / 2, [_STEEPEST, 1, 2, 0.2])
    return function | {"low": low.tolist(), "high": high.tolist(), "centre": centre.tolist(), "scale": scale.tolist()}


def _seen(tracks: Sequence[Leg]) -> list[Any]:
    return [column[np.isfinite(column)] for column in np.array([track.conditions for track in tracks]).T]


def quadratics(function: Function, area: Area) -> Any:
    return np.array([function["classes"][str(each["code"])] for each in area.classes], np.float32)


def with_quadratics(function: Function, area: Area, matrices: Any) -> Function:
    codes = (str(each["code"]) for each in area.classes)
    return function | {"classes": dict(zip(codes, np.asarray(matrices, float).round(6).tolist(), strict=True))}


def class_costs(function: Function, area: Area) -> list[dict[str, Any]]:
    """The cost of a level metre of each class under the typical conditions, tuning aside; the cheapest first."""
    terms = terms_of(function, np.zeros(1), np.array([function["typical"]]))[0]
    costs = np.exp(quadratics(function, area) @ terms @ terms).tolist()
    table = [
        {"code": each["code"], "name": each["name"], "cost": each["cost"] and cost, "share": each["share"]}
        for each, cost in zip(area.classes, costs, strict=True)
    ]
    return sorted(table, key=lambda row: row["cost"] or math.inf)


def read_function(path: Path, area: Area, default: Function) -> tuple[Function, dict[int, float | None]]:
    """A user's cost function, and the plain cost that it gives each class it names."""
    try:
        given = json.loads(path.read_bytes())
        if not given.keys() <= {"classes", "slope"}:
            raise ValueError('its keys must be "classes" and "slope"')
        function, costs = default | {"classes": dict(default["classes"])}, {}
        for name, terms in given.get("classes", {}).items():
            code, terms = area.code_of(name), terms if isinstance(terms, dict) else {"cost": terms}
            costs[code] = None if terms.get("cost", 1) is None else _factor(terms.get("cost", 1))
            function["classes"][str(code)] = _quadratic(terms | {"cost": math.log(costs[code] or 1)})
        if "slope" in given:
            knots, factors = zip(
                *sorted((_number(grade), _factor(factor)) for grade, factor in given["slope"].items()), strict=True
            )
            function |= {
                "knots": knots,
                "slope": np.log(factors).tolist(),
                "steepness": [0] * len(default["steepness"]),
            }
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise PrefdbError(
            f'{path} is not a cost function ({error}). Write JSON such as {{"classes": {{"41": 2, "open water": null}}}}.'
        ) from error
    return function, costs


def _quadratic(terms: dict[str, Any]) -> list[list[float]]:
    matrix = np.zeros((len(TERMS), len(TERMS)))
    for term, weight in terms.items():
        factors = [factor.strip() for factor in term.split("*")]
        if len(factors) > 2 or not (term == "cost" or set(factors) <= set(TERMS[1:])):
            raise ValueError(f"{term!r} is not cost, or one or two of {', '.join(TERMS[1:])} joined by *")
        matrix[TERMS.index(factors[0]), TERMS.index(factors[1]) if factors[1:] else 0] += _number(weight)
    return matrix.tolist()


def _number(given: Any) -> float:
    if not abs(float(given)) < 1e9:
        raise ValueError(f"{given} is out of range")
    return float(given)


def _factor(given: Any) -> float:
    if not 1e-3 <= float(given) <= 1e5:
        raise ValueError(f"a cost is from 0.001 to 100000, not {given}")
    return float(given)
