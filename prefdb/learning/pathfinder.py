"""Pathfinding steps, which run in the database on all cores."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from prefdb.database import Connection, rows
from prefdb.learning.trips import Array, Trips
from prefdb.payloads import encode, fetch
from prefdb.units import INTERVALS
from prefdb.workers import Workers

TRIPS_PER_METRIC = 1400  # at least, so that customization takes the lesser part of the time
MAX_TIMES_OF_DAY = 24
LANES = 16


def jaccard_distance(overlap: Array) -> Array:
    """From rows of the sizes of two sets and of their intersection."""
    return 1 - overlap[:, 2] / (overlap[:, 0] + overlap[:, 1] - overlap[:, 2])


@dataclass
class Comparison:
    """Driven routes against the cheapest ones between the same arcs."""

    driven: Array  # features
    found: Array
    distance: Array  # Jaccard
    trust: Array  # 1 for a cheapest route, towards 0 for an errand
    move: Array  # the moves on any of them,
    counts: Array  # and how much each was driven, and found


class Pathfinder:
    """Some trips, held by every worker. A trip is known by its place among them."""

    def __init__(self, conn: Connection, workers: Workers, model: int, trips: Trips) -> None:
        self.workers, self.trips, ids = workers, trips, trips.id.tolist()

        def begin(worker: Connection) -> None:
            worker.execute("SELECT _training_begin(%s, %b::int8[])", [model, ids])

        try:
            list(workers.map(lambda worker, _: begin(worker), [None]))  # one loads them for all
            workers.each(begin)
        finally:
            conn.execute("SELECT _drop_cache('training')")
        [self.graph] = workers.map(lambda worker, _: fetch(worker, "_training_describe()"), [None])
        self.features: list[str] = self.graph["features"].tolist()
        means = {row["name"]: row["mean"] for row in rows(conn, "SELECT name, mean FROM feature")}
        self.mean = np.array([means[name] for name in self.features])

    def compare(
        self, trips: Array, clusters: Array, weights: Array, multiplier: Array, rng: np.random.Generator, **options: Any
    ) -> Comparison:
        """Route each trip under its cluster's row of `weights`.

        Options: `noise` on arcs' costs; for each trip, the shares `cut` from its ends and its `weight` in counts,
        which unless `trusting` is scaled by its trust.
        """
        order, answers = self._ask("_training_compare", trips, clusters, weights, multiplier, rng, **options)
        joined = {
            name: np.concatenate([answer[name] for answer in answers], -1 if name == "counts" else 0)
            for name in answers[0]
        }
        move, inverse = np.unique(joined["move"], return_inverse=True)
        counts = np.array([np.bincount(inverse, count, len(move)) for count in joined["counts"]], np.float32)
        driven, found, overlap, trust = (joined[name][order] for name in ("driven", "found", "overlap", "trust"))
        return Comparison(driven, found, jaccard_distance(overlap), trust, move, counts)

    def compare_each(
        self, trips: Array, weights: Array, multiplier: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """The paper's loss and the Jaccard distance of each trip under every preference."""
        losses, distances = [], []
        for part in np.array_split(trips, 1 + len(trips) * len(weights) // 1_000_000):
            clusters = np.tile(np.arange(len(weights)), len(part))
            seen = self.compare(part.repeat(len(weights)), clusters, weights, multiplier, rng)
            driven, found = (np.einsum("tf,tf->t", sums, weights[clusters]) for sums in (seen.driven, seen.found))
            losses.append((driven / np.maximum(found, 1e-9) - 1).clip(0, 1))
            distances.append(seen.distance)
        return np.concatenate(losses).reshape(len(trips), -1), np.concatenate(distances).reshape(len(trips), -1)

    def private(self, trips: Array, weights: Array, multiplier: Array) -> Array:
        """Which trips follow a habit of their driver's alone. One worker must see them all."""
        job = {"weights": weights[None], "interval": [np.median(self.graph["interval"])], "count": [len(trips)]}
        payload = encode(**job, seed=[0], noise=0, trip=trips, cut=np.zeros((len(trips), 2)), multiplier=multiplier)
        [answer] = self.workers.map(lambda worker, _: fetch(worker, "_training_private_trips(%b)", payload), [0])
        return answer["private"]

    def _ask(
        self, function: str, trips: Array, clusters: Array, weights: Array, multiplier: Array,
        rng: np.random.Generator, noise: float = 0, trusting: bool = False, **per_trip: Array,
    ) -> tuple[Array, list[dict[str, Array]]]:  # fmt: skip
        metrics = list(self._metrics(trips, clusters, bool(noise or self.graph["timed"].any()), rng))
        seeds = rng.integers(2**62, size=len(metrics))
        per_trip = {"trip": trips, "cut": np.zeros((len(trips), 2), np.float32)} | per_trip

        def ask(worker: Connection, batch: Array) -> dict[str, Array]:
            cluster, interval, members = zip(*(metrics[at] for at in batch), strict=True)
            mine = np.concatenate(members)
            payload = encode(
                **{name: values[mine] for name, values in per_trip.items()},
                weights=weights[list(cluster)], interval=interval, count=list(map(len, members)), seed=seeds[batch],
                noise=noise, trusting=trusting, multiplier=multiplier,
            )  # fmt: skip
            return fetch(worker, f"{function}(%b)", payload)

        batches = len(self.workers) * -(-len(metrics) // (LANES * len(self.workers)))
        answers = list(self.workers.spread(ask, np.array_split(np.arange(len(metrics)), min(batches, len(metrics)))))
        return np.argsort(np.concatenate([members for _, _, members in metrics])), answers

    def _metrics(
        self, trips: Array, clusters: Array, varying: bool, rng: np.random.Generator
    ) -> Iterator[tuple[int, int, Array]]:
        """Trips of one cluster that depart at about the same time of day share a metric.

        A route found so is an alternative like any other; its features are those of the trip's own interval.
        Unless costs are `varying`, by time or noise, a cluster is split only to share out the work.
        """
        intervals = self.graph["interval"][trips]
        order = np.lexsort(((intervals + rng.integers(INTERVALS)) % INTERVALS, clusters))
        for members in np.split(order, np.flatnonzero(np.diff(clusters[order])) + 1):
            most = MAX_TIMES_OF_DAY if varying else LANES * len(members) // len(trips)
            for part in np.array_split(members, max(1, min(len(members) // TRIPS_PER_METRIC, most))):
                yield int(clusters[part[0]]), int(intervals[part[len(part) // 2]]), part
