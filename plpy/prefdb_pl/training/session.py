"""Pathfinding steps for the driver, on trips that a connection holds for the length of a run.

Nothing here writes to a table.
"""

import functools
from collections.abc import Iterator

import numpy as np

from prefdb_pl import cache, cch, db, preferences, requests
from prefdb_pl.cch import LANES, Array
from prefdb_pl.kernels.jit import frozen
from prefdb_pl.kernels.pricing import move_costs
from prefdb_pl.kernels.query import Metric
from prefdb_pl.kernels.training import Features, Runs, overlap, sum_features, tally, transpose
from prefdb_pl.model import key_of
from prefdb_pl.packing import Arrays
from prefdb_pl.training import trips

MAX_LANE_SHORTCUTS = 8_000_000  # beyond this, 16 metrics at once take too much memory
DETOUR_POWER = 1.5  # a trip that costs r times the best route counts 1 / r^this: errands fade out
_open: "Session | None" = None


class Session:
    def __init__(self, model_id: int, ids: list[int]) -> None:
        self.model = requests.served(model_id)
        self.net = net = self.model.net
        self.arrays = cache.arrays("training", key_of(self.model.key, hash(tuple(ids))), lambda: self._load(ids))
        self.routes = cch.record(Runs, self.arrays)
        self.features = cch.record(Features, net.arrays | {"move_arc": net.move_arc})

    @functools.cached_property
    def move_trips(self) -> Array:
        used = np.zeros(len(self.net.move_arc))
        tally(self.routes, np.ones(len(self.routes.start)), used)
        return used.astype(np.float32)

    @functools.cached_property
    def doubt(self) -> Array:
        """Each arc's share of the noise: all where nobody has driven, a fifth on the best known."""
        driven = np.bincount(self.net.move_arc, self.move_trips, len(self.net.arc_id))
        return (0.2 + 0.8 / np.sqrt(1 + driven)).astype(np.float32)

    def _load(self, ids: list[int]) -> Arrays:
        local, weather, ends, names = trips.conditions(ids)
        drivers = self.model.drivers(names)
        return trips.routes(self.net, ids)._asdict() | {
            "interval": requests.interval_of(local),
            "context": self.model.encode(local, weather, ends, drivers),
            "driver": drivers,
        }

    def describe(self) -> Arrays:
        net = self.net
        return {name: self.arrays[name] for name in ("interval", "context")} | {
            "moves": self.routes.end - self.routes.start,
            "timed": self.model.arrays["timed"],
            "features": np.array(net.feature_names),
            "arc_id": net.arc_id,
            "turn_id": net.turn_id,
            "move_arc": net.move_arc,
            "move_turn": net.move_turn,
            "move_state": net.moves.tail,
            "move_seconds": self.model.speeds.duration[net.move_arc],
            "move_trips": self.move_trips,
        }

    def paths(self, asked: Arrays) -> Iterator[tuple[Array, Array, Runs, Runs]]:
        """Metric j has `weights[j]`, `interval[j]` and `seed[j]`, and routes the next `count[j]` of `trip`.

        Yields, a chunk at a time: which of those, the weights, the routes driven, and the routes found.
        """
        moves, first = self.net.moves, np.append(0, np.cumsum(asked["count"]))
        whole = trips.some(self.routes, asked["trip"])
        lengths = whole.end - whole.start
        cut = (asked["cut"].clip(0, 0.499) * lengths[:, None]).astype(np.int64)
        driven = Runs(whole.start + cut[:, 0], whole.end - cut[:, 1], whole.move)
        for job, metric in enumerate(self._metrics(asked)):
            db.allow_cancel()
            for chunk in db.chunks(int(asked["count"][job]), trips.CHUNK):
                rows = np.arange(chunk.start, chunk.stop) + first[job]
                part = trips.some(driven, rows)
                ends = (moves.tail[part.move[part.start]], moves.head[part.move[part.end - 1]])
                _, starts, found = self.net.cch.paths(metric, *(end.astype(np.int64) for end in ends))
                yield rows, asked["weights"][job], part, trips.runs(starts, found)

    def compare(self, asked: Arrays) -> Arrays:
        """The features of the driven and the found routes, and their overlap.

        Given a `weight` for each trip, also how much each move was driven and found.
        """
        parts: list[tuple[Array, ...]] = []
        counts = np.zeros((2, len(self.net.move_arc)))
        for rows, weights, driven, found in self.paths(asked):
            intervals = self.arrays["interval"][asked["trip"][rows]]
            sums = [
                sum_features(self.features, self.model.speeds, asked["multiplier"], runs, intervals)
                for runs in (driven, found)
            ]
            trust = np.minimum((sums[1] @ weights) / np.maximum(sums[0] @ weights, 1e-9), 1) ** DETOUR_POWER
            parts.append((*sums, overlap(self.net.move_turn, driven, found), trust.astype(np.float32)))
            if "weight" in asked:
                for runs, count in zip((driven, found), counts, strict=True):
                    tally(runs, (1 if asked["trusting"] else trust) * asked["weight"][rows].astype(float), count)
        moves = np.flatnonzero(counts.any(axis=0))
        answer = dict(
            zip(("driven", "found", "overlap", "trust"), map(np.concatenate, zip(*parts, strict=True)), strict=True)
        )
        return answer | {"move": moves, "counts": counts[:, moves]}

    def _metrics(self, asked: Arrays) -> Iterator[Metric]:
        engine, counts = self.net.cch, asked["count"].tolist()
        multiplier = asked["multiplier"] = frozen(asked["multiplier"], np.float32)
        if multiplier.shape != self.net.move_arc.shape or asked["weights"].shape[1] != len(self.net.feature_names):
            db.fail("the map or its features changed during training", "Run the command again.", db.NOT_READY)
        costs = (self._costs(asked, job) for job in range(len(counts)))
        if not LANES // 2 <= len(counts) <= LANES or len(engine.hierarchy.upper) > MAX_LANE_SHORTCUTS:
            yield from (engine.metric(cost, None, count) for cost, count in zip(costs, counts, strict=True))
            return
        table, side_by_side = np.zeros((LANES, len(multiplier)), np.float32), cch.lanes(len(multiplier))
        for job, cost in enumerate(costs):
            table[job] = cost
        transpose(table, side_by_side)
        customized = engine.customize(side_by_side)
        weights = np.empty(customized.shape[::-1], np.float32)
        transpose(customized, weights)
        del customized
        yield from (engine.metric(table[job], weights[job], count) for job, count in enumerate(counts))

    def _costs(self, asked: Arrays, job: int) -> Array:
        net, speeds, multiplier = self.net, self.model.speeds, asked["multiplier"]
        if asked["noise"]:
            noise = np.random.default_rng(asked["seed"][job]).standard_normal(len(net.arc_id), np.float32)
            multiplier = multiplier * np.exp(np.float32(asked["noise"]) * self.doubt * noise)[net.move_arc]
        priced = preferences.price(net, asked["weights"][job], speeds)
        pricing = preferences.assemble(priced, speeds, self.model.arrays["arc_multiplier"], multiplier)
        costs = move_costs(pricing, net.moves, int(asked["interval"][job]) % len(pricing.level))
        if not 0 <= costs.min() <= costs.max() < np.inf:
            db.fail("training diverged: a cost is not a finite, positive number", "Lower the learning rate.")
        return costs


def begin(model_id: int, ids: list[int]) -> None:
    global _open
    _open = None  # frees the last one first
    _open = Session(model_id, ids)


def current() -> Session:
    if _open is None:
        db.fail("this connection holds no trips", "Training needs a direct connection, not a pooled one.", db.NOT_READY)
    return _open
