"""A model's tables as arrays, and what it predicts from a context."""

import functools
import hashlib
from collections.abc import Sequence

import numpy as np

from prefdb_pl import cache, checks, db
from prefdb_pl.cch import Array, record
from prefdb_pl.kernels import context
from prefdb_pl.kernels.groups import group
from prefdb_pl.kernels.pricing import INTERVALS, Speeds
from prefdb_pl.network import Network, positions
from prefdb_pl.packing import Arrays

FLEET = 0
MAX_CLUSTERS = 1000


def key_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def driver_codes(names: Sequence[str | None]) -> Array:
    """Names become numbers, so none is ever written to a cache file."""
    codes = {
        name: int.from_bytes(hashlib.blake2b(name.encode(), digest_size=7).digest()) if name is not None else -1
        for name in set(names)
    }
    return np.array([codes[name] for name in names], np.int64)


@functools.lru_cache(maxsize=3)
def of_revision(net: Network, model_id: int | None, revision: str | None) -> "Model":
    return Model(net, model_id, revision)


class Model:
    """Before any training there is a model too: it has no preferences, and knows the map's speeds."""

    def __init__(self, net: Network, model_id: int | None, revision: str | None) -> None:
        self.net, self.key = net, key_of(net.version, revision)
        self.arrays = arrays = cache.arrays("model", self.key, lambda: _load(net, model_id), keep=3)
        _drop_outdated(net, self.key)
        self.speeds = record(Speeds, arrays)
        self.weights = arrays["weights"]  # a row for the fleet, then one for each cluster

    def drivers(self, names: Sequence[str | None]) -> Array:
        """Each driver's index, or -1."""
        indexes = np.full(len(names), -1)
        places, known = positions(self.arrays["driver_code"], driver_codes(names))
        indexes[known] = places
        return indexes

    def encode(self, local: Array, weather: Array, ends: Array, drivers: Array) -> Array:
        month = local.astype("datetime64[s]").astype("datetime64[M]").view(np.int64) % 12
        south = bool(self.net.roads.point[0, 1] < 0)
        return context.encode(local, month, south, weather, ends, drivers, self.arrays["places"])

    def logits(self, local: Array, weather: Array, ends: Array, drivers: Array) -> Array:
        """The classifier, as in training but with no dropout. An unknown driver has the last row: zeros."""
        hidden, output = self.arrays["hidden"], self.arrays["output"]
        inputs = self.encode(local, weather, ends, drivers)
        neurons = inputs @ hidden[:-1] + hidden[-1] + self.arrays["driver_hidden"][drivers]
        return np.maximum(neurons, 0) @ output[:-1] + output[-1]

    def choose(self, local: Array, weather: Array, ends: Array, drivers: Array) -> Array:
        """The preference for each context. Whoever the model has not met gets the fleet's."""
        if not self.arrays["output"].size:
            return np.full(len(drivers), FLEET)
        return np.where(drivers >= 0, self.logits(local, weather, ends, drivers).argmax(axis=1), FLEET)

    def dislikes(self, driver: int) -> tuple[Array, Array]:
        """The arcs that one driver avoids, and their multipliers."""
        start, end = self.arrays["first_dislike"][driver : driver + 2]
        return self.arrays["dislike_arc"][start:end], self.arrays["dislike"][start:end]


def _drop_outdated(net: Network, key: str) -> None:
    """An earlier revision's files may hold a forgotten driver, and forget_driver cannot reach a standby's."""
    revisions = [None, *(row["revision"] for row in db.query("SELECT revision FROM prefdb.model"))]
    if cache.retain("model", {key, *(key_of(net.version, revision) for revision in revisions)}):
        cache.drop("training")


def _load(net: Network, model_id: int | None) -> Arrays:
    rows = db.query("SELECT * FROM prefdb.preference WHERE model_id = $1::int", model_id)
    checks.require(all(0 <= row["cluster"] <= MAX_CLUSTERS for row in rows), "a cluster's number")
    weights = np.zeros((max((row["cluster"] for row in rows), default=-1) + 1, len(net.feature_names)))
    for row in rows:
        if row["feature"] in net.feature_names:
            weights[row["cluster"], net.feature_names.index(row["feature"])] = row["weight"]
    return {"weights": weights} | _roads(net, model_id) | _drivers(net, model_id)


def _roads(net: Network, model_id: int | None) -> Arrays:
    """Factors are kept by id, so in a newer map they carry over to the roads that did not change."""
    real = {"multiplier": ("float4", "multiplier")}
    arcs = db.records(
        "prefdb.arc_factor WHERE model_id = $1::int ORDER BY arc_id",
        real | {"id": ("int4", "arc_id"), "pace": ("float4", "pace"), "timed": ("bool", "day IS NOT NULL")},
        model_id,
    )
    turns = db.records("prefdb.turn_factor WHERE model_id = $1::int", real | {"id": ("int4", "turn_id")}, model_id)
    arc_multiplier, level = (_spread(net.arc_id, arcs["id"], arcs[name]) for name in ("multiplier", "pace"))
    turn_multiplier = _spread(net.turn_id, turns["id"], turns["multiplier"])

    classes = db.query("SELECT road_class, day FROM prefdb.class_pace WHERE model_id = $1::int", model_id)
    days = {row["road_class"]: row["day"] for row in classes}
    pace = np.array([days.get(name, [1.0] * INTERVALS) for name in net.arrays["classes"].tolist()])
    own = db.elements("day", "prefdb.arc_factor WHERE model_id = $1::int ORDER BY arc_id", np.float32, model_id)
    timed, present = net.arcs_of(arcs["id"][arcs["timed"]])
    profile = net.arrays["road_class"].copy()
    own = own.reshape(-1, INTERVALS)[present] * pace[profile[timed]]
    profile[timed] = len(pace) + np.arange(len(timed))
    speeds = net.speeds(level, profile, np.vstack([pace, own]))
    return speeds._asdict() | {
        "timed": np.array([np.ptp(speeds.pace, axis=1).any()]),
        "arc_multiplier": arc_multiplier,
        "multiplier": arc_multiplier[net.move_arc] * turn_multiplier[net.move_turn],
    }


def _drivers(net: Network, model_id: int | None) -> Arrays:
    layers = {
        layer: np.array([row["weights"] for row in db.query(_LAYER, model_id, layer)], np.float32, ndmin=2)
        for layer in ("hidden", "output")
    }
    neurons = layers["hidden"].shape[1]
    rows = db.query("SELECT driver, weights FROM prefdb.model_driver WHERE model_id = $1::int", model_id)
    codes = driver_codes([row["driver"] for row in rows])
    order = np.argsort(codes)
    index = {rows[int(row)]["driver"]: place for place, row in enumerate(order)}
    driver_hidden = np.zeros((len(rows) + 1, neurons), np.float32)
    for row in rows:
        driver_hidden[index[row["driver"]]] = row["weights"] or 0

    places = np.full((len(rows), 2, context.RANKS, 2), np.nan)
    for row in db.query(_PLACES, model_id):
        places[index[row["driver"]], row["side"], row["rank"] - 1] = row["lon"], row["lat"]

    dislikes = db.query(_DISLIKES, model_id)
    arcs, present = net.arcs_of(np.array([row["arc_id"] for row in dislikes], np.int64))
    first, by_driver = group(np.array([index[row["driver"]] for row in dislikes], np.int64)[present], len(rows))
    return layers | {
        "driver_code": codes[order],
        "driver_hidden": driver_hidden,
        "places": places.reshape(len(rows), 4 * context.RANKS),
        "first_dislike": first,
        "dislike_arc": arcs[by_driver],
        "dislike": np.array([row["multiplier"] for row in dislikes], np.float32)[present][by_driver],
    }


_LAYER = "SELECT weights FROM prefdb.classifier_weight WHERE model_id = $1::int AND layer = $2::text ORDER BY position"
_KNOWN = "JOIN prefdb.model_driver USING (model_id, driver) WHERE model_id = $1::int"
_PLACES = (
    f"SELECT driver, (kind = 'end')::int AS side, rank, ST_X(geom) AS lon, ST_Y(geom) AS lat FROM prefdb.place {_KNOWN}"
)
_DISLIKES = f"SELECT driver, arc_id, multiplier FROM prefdb.driver_factor {_KNOWN}"


def _spread(known: Array, ids: Array, values: Array) -> Array:
    factors = np.ones(len(known), np.float32)
    places, present = positions(known, ids)
    factors[places] = values[present]
    return factors
