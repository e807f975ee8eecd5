"""Learning what the fleet knows about particular roads: a multiplier for each arc and each turn.

Each round finds the cheapest routes under noisy costs, then makes dearer what was found but not driven and
cheaper what was driven but not found. The noise stands in for a maximum-entropy model. Trips are cut short
at random, which asks new questions of the same data in every round. The later rounds are averaged.
"""

from dataclasses import dataclass

import numpy as np

from prefdb import progress
from prefdb.learning.pathfinder import Pathfinder
from prefdb.learning.trips import Array
from prefdb.tf import tf

NOISE = 1.0  # on an arc that nobody has driven
FULL_NOISE_MISFIT = 0.35  # a Jaccard distance; trips that are better explained already get less noise
TURN_RATE, ARC_RATE = 0.5, 0.16  # in the first round; they fall to nothing
PRIOR_TRIPS = 10.0  # a road's evidence is weighed against this many trips that say nothing
PREFERENCE_PRIOR = 0.5
WARM_UP = 0.3  # the share of the rounds left out of the average
MAX_TRIPS = 24_000  # in one round
MISFIT_TRIPS = 2000
LOG_LIMIT = 3.0


@dataclass(frozen=True)
class Multipliers:
    """As logarithms."""

    arc: Array
    turn: Array

    @classmethod
    def none(cls, finder: Pathfinder) -> "Multipliers":
        return cls(*(np.zeros(len(finder.graph[ids]), np.float32) for ids in ("arc_id", "turn_id")))

    def of_moves(self, finder: Pathfinder) -> Array:
        return np.exp(self.arc[finder.graph["move_arc"]] + self.turn[finder.graph["move_turn"]])


def learn(
    finder: Pathfinder, trips: Array, clusters: Array, weights: Array, start: Multipliers, importance: Array,
    rounds: int, rng: np.random.Generator, fixed_roads: bool = False,
) -> tuple[Array, Multipliers, list[dict[str, float]]]:  # fmt: skip
    """The preferences, the multipliers beneath them and each round's fit. A trip is routed under its cluster."""
    history = []
    prior = np.log(weights.clip(1e-12), dtype=np.float32)
    values = (prior, start.arc, start.turn)
    sums, averaged = [np.zeros(value.shape) for value in values], range(int(WARM_UP * rounds), rounds)
    some = rng.permutation(len(trips))[:MISFIT_TRIPS]
    misfit = finder.compare(trips[some], clusters[some], weights, start.of_moves(finder), rng).distance.mean()
    noise = NOISE * min(misfit / FULL_NOISE_MISFIT, 1)
    for number in progress.track(range(rounds), None):
        rows = np.sort(rng.permutation(len(trips))[:MAX_TRIPS])
        weight, multiplier = importance[trips[rows]], Multipliers(*values[1:]).of_moves(finder)
        cut = 0.5 * rng.random((len(rows), 2), np.float32) ** 3
        seen = finder.compare(
            trips[rows], clusters[rows], np.exp(values[0]), multiplier, rng, noise=noise, cut=cut, weight=weight
        )
        logs = _step_preferences(values[0], prior, clusters[rows], seen.driven, seen.found, seen.trust * weight)
        pace = np.float32(0 if fixed_roads else (1 - number / rounds) ** 2)
        arc, turn = (
            _step_roads(old, finder.graph[owner][seen.move].astype(np.int64), seen.counts, pace * rate).numpy()
            for old, owner, rate in ((values[1], "move_arc", ARC_RATE), (values[2], "move_turn", TURN_RATE))
        )
        values = (logs.numpy(), arc, turn)
        history.append({"step": number + 1, "jaccard_distance": float(seen.distance.mean())})
        if number in averaged:
            for total, value in zip(sums, values, strict=True):
                total += value
    logs, arc, turn = ((total / len(averaged)).astype(np.float32) for total in sums)
    return np.exp(logs, dtype=float), Multipliers(arc, turn), history


_VECTOR, _TABLE, _INDEXES = (tf.TensorSpec([None]), tf.TensorSpec([None, None]), tf.TensorSpec([None], tf.int64))


@tf.function(input_signature=[_TABLE, _TABLE, _INDEXES, _TABLE, _TABLE, _VECTOR])
def _step_preferences(logs: Array, prior: Array, cluster: Array, driven: Array, found: Array, weight: Array) -> Array:
    """Descend on log(driven cost / found cost), scaled by how much the trips disagree about each feature."""
    own = tf.gather(logs, cluster)
    with tf.GradientTape() as tape:
        tape.watch(own)
        costs = [tf.reduce_sum(features * tf.exp(own), 1) + 1e-6 for features in (driven, found)]
        loss = tf.reduce_sum(weight * tf.math.log(costs[0] / costs[1]))
    each = tape.gradient(loss, own)
    gradient, spread = (tf.math.unsorted_segment_sum(part, cluster, tf.shape(logs)[0]) for part in (each, tf.abs(each)))
    return logs - (gradient + PREFERENCE_PRIOR * (logs - prior)) / (spread + PREFERENCE_PRIOR)


@tf.function(input_signature=[_VECTOR, _INDEXES, _TABLE, tf.TensorSpec([])])
def _step_roads(logs: Array, owner: Array, counts: Array, rate: float) -> Array:
    owners, place = tf.unique(owner)
    driven, found = (tf.math.unsorted_segment_sum(counts[row], place, tf.size(owners)) for row in range(2))
    step = rate * (found - driven) / (found + driven + PRIOR_TRIPS)
    return tf.clip_by_value(tf.tensor_scatter_nd_add(logs, owners[:, None], step), -LOG_LIMIT, LOG_LIMIT)
