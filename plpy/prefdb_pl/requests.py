"""Callers' arguments, checked and resolved against the model that the running statement sees."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from prefdb_pl import checks, db, model, network
from prefdb_pl.cch import Array
from prefdb_pl.kernels.context import WEATHERS
from prefdb_pl.kernels.pricing import INTERVALS
from prefdb_pl.model import FLEET, Model
from prefdb_pl.preferences import FASTEST, NAMES, OWN, SHORTEST

MAX_WEIGHT = 1e9
_NO_POINT = bytes(5) + np.full(2, np.nan).tobytes()
_WEATHER_CODES = {None: -1} | {name: code for code, name in enumerate(WEATHERS)}
_STATE = f"""
    SELECT {network.VERSION} AS version, model.id, model.revision, map.timezone,
           EXISTS (SELECT FROM prefdb.closure) AS closures
    FROM (SELECT) one LEFT JOIN prefdb.map ON true
    LEFT JOIN prefdb.model ON model.area IS NULL AND (model.id = $1::int OR $1 IS NULL AND model.published)"""


class InvalidInputError(ValueError):
    """An argument that makes a route's status invalid_input."""


@dataclass(slots=True)
class Requests:
    """Parallel arrays, a place for each route asked for."""

    model: Model
    ends: Array  # the origin's longitude and latitude, then the destination's
    driver: Array  # the model's index, or -1
    interval: Array
    choice: Array  # of preference
    overrides: tuple[tuple[str, float], ...]
    personal: bool  # whether drivers' own dislikes count
    closures: list[str | None]  # the ids of those in force
    problems: dict[int, str]


def served(model_id: int | None = None) -> Model:
    return _served(db.query(_STATE, model_id)[0])


def _served(state: dict[str, Any]) -> Model:
    return model.of_revision(network.of_version(state["version"]), state["id"], state["revision"])


def coordinates(points: Sequence[bytes | None]) -> Array:
    """From the results of `_point`: longitudes and latitudes, NaN for what is no point."""
    wkb = np.frombuffer(b"".join([point or _NO_POINT for point in points]), np.uint8).reshape(-1, len(_NO_POINT))
    return wkb[:, 5:].copy().view(np.float64)


def interval_of(local: Array) -> Array:
    """A trip with no time is taken to be at noon."""
    return (np.where(np.isfinite(local), local, 43200) % 86400 // (86400 / INTERVALS)).astype(np.int64)


def weather_codes(names: Sequence[str | None]) -> Array:
    """-1 for unknown weather, -2 for a word that is no weather."""
    return np.array([_WEATHER_CODES.get(name, -2) for name in names], np.int64)


def resolve(
    drivers: Sequence[str | None],
    ends: Array,
    moments: Sequence[float],
    weathers: Sequence[str | None],
    preference: str | None = None,
    weights: str | None = None,
    model_id: int | None = None,
) -> Requests:
    """`moments` are Unix seconds."""
    checks.require(len(drivers) == len(ends) == len(moments) == len(weathers), "arrays of unequal length")
    state = db.query(_STATE, model_id)[0]
    current = _served(state)
    found = db.query(
        "SELECT * FROM prefdb._conditions($1::float8[], $2::text[], $3::text, $4::bool)",
        *(moments, weathers, state["timezone"], state["closures"]),
    )[0]
    local, weather = db.column(found["local"], np.float64), weather_codes(found["weather"] or [])
    problems = {}
    on_earth = (np.abs(ends) <= (180, 90, 180, 90)).all(axis=1)
    for row in np.flatnonzero(~on_earth | (weather == -2) | np.isinf(local)).tolist():
        problems[row] = _problem(ends[row], weathers[row] if weather[row] == -2 else None)
        local[row], weather[row] = np.nan, -1

    driver = current.drivers(drivers)
    try:
        overrides = _overrides(current, weights)
        fixed = OWN if overrides and preference is None else choice_of(current, preference)
    except InvalidInputError as error:
        problems, overrides, fixed = dict.fromkeys(range(len(ends)), str(error)), (), FASTEST
    choice = current.choose(local, weather, ends, driver) if fixed is None else np.full(len(ends), fixed)
    closures = found["closures"] or [None] * len(ends)
    return Requests(current, ends, driver, interval_of(local), choice, overrides, fixed is None, closures, problems)


def _problem(ends: Array, weather: str | None) -> str:
    for name, (lon, lat) in zip(("origin", "destination"), ends.reshape(2, 2).tolist(), strict=True):
        if not (math.isfinite(lon) and math.isfinite(lat)):
            return f"the {name} is not a point with finite coordinates in a known SRID"
        if abs(lon) > 180 or abs(lat) > 90:
            return f"the {name} ({lon:g}, {lat:g}) is not a longitude and latitude"
    if weather is not None:
        return f'weather must be one of {", ".join(WEATHERS)}, not "{weather}"'
    return "depart_at must be a finite time"


def choice_of(current: Model, preference: str | None) -> int | None:
    """None leaves it to the context."""
    trained = len(current.weights) > 0
    if preference is None:
        return None if trained else FASTEST
    choices = {NAMES[SHORTEST]: SHORTEST, NAMES[FASTEST]: FASTEST, NAMES[FLEET]: FLEET if trained else FASTEST}
    choices |= {str(cluster): cluster for cluster in range(len(current.weights))}
    if (name := preference.strip().lower()) not in choices:
        raise InvalidInputError(f'preference must be one of {", ".join(choices)}, not "{preference}"')
    return choices[name]


def _overrides(current: Model, text: str | None) -> tuple[tuple[str, float], ...]:
    if text is None:
        return ()
    weights, names = json.loads(text, parse_int=float), current.net.feature_names
    if not isinstance(weights, dict) or not weights:
        raise InvalidInputError('weights must be an object such as {"duration": 1, "left_turn": 20}')
    for name, weight in weights.items():
        if name not in names:
            raise InvalidInputError(f'"{name}" in weights is none of the features {", ".join(names)}')
        if not isinstance(weight, float) or not 0 <= weight <= MAX_WEIGHT:
            raise InvalidInputError(f'the weight of "{name}" must be a number from 0 to {MAX_WEIGHT:g}')
    return tuple(sorted(weights.items()))
