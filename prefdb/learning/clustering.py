"""The paper's Algorithm 2, which with one cluster and one trip is its Algorithm 1."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from prefdb.learning.optimizer import Optimizer, Tensor, draw, padded
from prefdb.learning.pathfinder import Pathfinder
from prefdb.learning.settings import Settings
from prefdb.learning.trips import Array
from prefdb.tf import tf

NORMAL_MEAN = 128  # of a feature on a turn (section 4.4)
MAX_ALTERNATIVES = 10  # kept for each trip; a new one replaces the oldest
POOL = 1 << 16  # trips that the steps between two pathfinding steps draw from
SOFTNESS = 0.01  # the regret from which the robust loss flattens
MARGIN = 0.001  # by which the robust loss wants a driven route to win
LEAVING_LOSS = 2.0  # in a resumed run, of an exactly found trip under any cluster but its own
LOG_LIMIT = 12.0


@dataclass
class Clusters:
    weights: Array  # for each raw unit of each feature
    assignment: Array
    history: list[dict[str, float]] = field(default_factory=list)


def estimate(
    finder: Pathfinder, trips: Array, count: int, fleet: Array, multiplier: Array, settings: Settings,
    rng: np.random.Generator, start: Clusters | None = None,
) -> Clusters:  # fmt: skip
    """Learn `count` preferences and assign each trip to one, from `start` if that is given."""
    run = _Run(finder, trips, count, fleet, settings, rng, start)
    intervals = (settings.pathfinding_interval, settings.clustering_interval)
    stops = sorted({step for interval in intervals for step in range(0, settings.iterations, interval)})
    history, best = [], (np.inf, run.variables.copy())
    for step, stop in zip(stops, [*stops[1:], settings.iterations], strict=True):
        if step and step % settings.clustering_interval == 0:
            run.assign(recycle=not start and step < 0.7 * settings.iterations)
        if step % settings.pathfinding_interval == 0:
            distance = run.find_paths(multiplier)
            best = (distance, run.variables.copy()) if distance < best[0] else best
        run.optimize(stop - step)
        history.append({"step": stop, "loss": run.mean_loss(), "jaccard_distance": distance})
    if run.robust and run.find_paths(multiplier) > best[0]:  # the stored alternatives led the last steps astray
        run.variables[:] = best[1]
    run.assign(recycle=False)
    return Clusters(run.raw_weights(), run.assignment, history)


class _Run:
    """Features and preferences are normalised here. The paper's objective takes ABS of its variables; the
    robust one takes their exponential, under which small weights are learned as well as large ones.
    """

    def __init__(
        self, finder: Pathfinder, trips: Array, count: int, fleet: Array, settings: Settings,
        rng: np.random.Generator, start: Clusters | None,
    ) -> None:  # fmt: skip
        self.finder, self.trips, self.count, self.settings, self.rng = finder, trips, count, settings, rng
        self.robust, self.present = settings.objective == "robust", finder.mean > 0
        self.scale = np.where(self.present, NORMAL_MEAN / np.where(self.present, finder.mean, 1), 0).astype(np.float32)
        self.fleet = fleet
        self.unit = (fleet @ finder.mean) / NORMAL_MEAN / self.present.sum()  # makes a normalised weight about 1
        self.prior = self._variables(fleet[None])
        self.driver = finder.trips.driver[trips]
        self.weight = finder.trips.weights(settings.half_life)[trips]

        rounds = -(-settings.iterations // settings.pathfinding_interval)
        slots = min(rounds, MAX_ALTERNATIVES) if self.robust else rounds
        self.driven = np.zeros((len(trips), len(fleet)), np.float32)
        self.alternatives = np.zeros((len(trips), slots, len(fleet)), np.float32)
        self.found = np.zeros(len(trips), int)
        self.resumed, self.exact = start is not None, np.zeros(len(trips), bool)

        shape = (count, len(fleet))
        self.assignment = rng.integers(count, size=len(trips))
        if start:
            variables, self.assignment = self._variables(start.weights), start.assignment.copy()
        elif settings.initialisation == "fleet":
            variables = self._variables(fleet * rng.lognormal(0, 0.5 * (count > 1), shape))
            by_driver = rng.permutation(self.driver.max() + 1) % count
            self.assignment[self.driver >= 0] = by_driver[self.driver[self.driver >= 0]]
        else:
            weights = np.ones(shape) if settings.initialisation == "common" else rng.uniform(0.01, 2, shape)
            variables = np.log(weights) if self.robust else weights
        loss = _robust_loss if self.robust else _paper_loss
        self.optimizer = Optimizer(loss, [padded(variables, 16)], settings.optimizer == "adam", settings.seed)

    def _variables(self, raw: Array) -> Array:
        weights = np.where(self.present, raw / self.unit / np.maximum(self.scale, 1e-30), 1)
        return (np.log(weights.clip(1e-9)) if self.robust else weights).astype(np.float32)

    @property
    def variables(self) -> Array:
        return self.optimizer.values[0][: self.count]

    def weights(self) -> Array:
        return np.exp(self.variables.clip(-LOG_LIMIT, LOG_LIMIT)) if self.robust else np.abs(self.variables)

    def raw_weights(self) -> Array:
        """Nothing can be learned about a feature that the map lacks."""
        return np.where(self.present, self.weights() * self.scale * self.unit, self.fleet)

    def find_paths(self, multiplier: Array) -> float:
        seen = self.finder.compare(self.trips, self.assignment, self.raw_weights(), multiplier, self.rng)
        self.driven, found = seen.driven * self.scale, seen.found * self.scale
        new, self.exact = np.ones(len(found), bool), seen.distance == 0
        if self.robust:  # a slot is not spent on the driven route, nor on one that it already has
            new = ~self.exact & ~(self.alternatives[:, :, :2] == found[:, None, :2]).all(axis=2).any(axis=1)
        rows = np.flatnonzero(new)
        self.alternatives[rows, self.found[rows] % self.alternatives.shape[1]] = found[rows]
        self.found[rows] += 1
        return float(seen.distance.mean())

    def optimize(self, steps: int) -> None:
        size = len(self.trips)
        batch = min(self.settings.batch_size, 1 << max(size.bit_length(), 7))
        rows = np.sort(self.rng.choice(size, POOL, replace=False)) if batch and size > POOL else slice(None)
        tables = (self.driven[rows], self.alternatives[rows], self.assignment[rows].astype(np.int32), self.weight[rows])
        count = np.array(len(tables[0]), np.int32)
        pull = np.array(self.settings.shrinkage / size, np.float32)
        data = (tuple(padded(table, 8192) if batch else table for table in tables), count, batch, self.prior, pull)
        self.optimizer.run(steps, self.settings.learning_rate, self.settings.decay, data)

    def _losses(self, rows: Any, robust: bool) -> Array:
        """Of some trips under every cluster."""
        weights, alternatives = self.weights().T, self.alternatives[rows]
        costs = (alternatives.reshape(-1, len(weights)) @ weights).reshape(*alternatives.shape[:2], -1)
        costs[costs <= 0] = np.inf
        driven = self.driven[rows] @ weights
        if robust:
            return np.log1p((driven / costs.min(axis=1) - 1).clip(0, 1) / SOFTNESS)
        return (driven[:, None] / costs - 1).clip(0, 1).sum(axis=1)

    def mean_loss(self) -> float:
        """The paper's, for each alternative, on a sample of the trips."""
        rows = np.arange(0, len(self.trips), 1 + len(self.trips) // 20_000)
        total = self._losses(rows, False)[np.arange(len(rows)), self.assignment[rows]].sum()
        return float(total / max(self.found[rows].clip(max=self.alternatives.shape[1]).sum(), 1))

    def assign(self, recycle: bool) -> None:
        if self.count == 1:
            return
        parts = range(0, len(self.trips), 20_000)
        losses = np.concatenate([self._losses(slice(at, at + 20_000), self.robust) for at in parts])
        if self.resumed:  # a trip that is found exactly may have no alternative to tell it from other clusters
            rows = np.flatnonzero(self.exact)
            losses[rows] = LEAVING_LOSS
            losses[rows, self.assignment[rows]] = 0
        self.assignment = self._most_likely(losses) if self.robust else losses.argmin(axis=1)
        self._revive(losses, recycle and self.robust)

    def _most_likely(self, losses: Array) -> Array:
        """Many routes suit several clusters, so a trip leans towards those that suit its driver's others."""
        likelihood, group = np.exp(-2 * losses), self.driver + 1
        posterior = likelihood / likelihood.sum(axis=1, keepdims=True)
        for _ in range(4):
            shares = posterior.mean(axis=0)
            counts = np.column_stack([np.bincount(group, column) for column in posterior.T]).astype(np.float32)
            posterior = likelihood * (counts[group] - 0.999 * posterior + shares)
            posterior /= posterior.sum(axis=1, keepdims=True)
        return posterior.argmax(axis=1)

    def _revive(self, losses: Array, recycle: bool) -> None:
        """An empty cluster, or early on one that is hardly missed, takes the worse trips of the worst one."""
        rows = np.arange(len(losses))
        own = losses[rows, self.assignment]
        losses[rows, self.assignment] = np.inf
        missed = np.bincount(self.assignment, losses.min(axis=1) - own, self.count)
        total = np.bincount(self.assignment, own, self.count)
        spare = np.flatnonzero(np.bincount(self.assignment, minlength=self.count) == 0).tolist()
        if recycle and not spare and missed.min() < 0.15 * total.max() and missed.argmin() != total.argmax():
            spare = [int(missed.argmin())]
            moved = self.assignment == spare[0]
            self.assignment[moved] = losses[moved].argmin(axis=1)
        for cluster in spare:
            sizes = np.bincount(self.assignment, minlength=self.count)
            donor = np.where(sizes > 1, np.bincount(self.assignment, own + 1e-9, self.count), -1).argmax()
            members = np.flatnonzero(self.assignment == donor)
            taken = np.clip((own[members] > 0).sum() // 2, 1, len(members) // 2)
            if len(members) > 1:
                self.assignment[members[np.argsort(-own[members], kind="stable")[:taken]]] = cluster
                self.variables[cluster] = self.variables[donor]


def _batch(values: list[Tensor], data: tuple[Any, ...], seed: Tensor, positive: Any) -> tuple[Tensor, ...]:
    """For each trip of a step: its cost over each alternative's, which alternatives exist, and its weight."""
    tables, count, size, _, _ = data
    if size:
        rows = draw(size, count, seed)
        tables = [tf.gather(table, rows) for table in tables]
    driven, alternatives, cluster, weight = tables
    weights = tf.one_hot(cluster, values[0].shape[0]) @ positive(values[0])
    costs = tf.reduce_sum(alternatives * weights[:, None], 2)
    ratio = tf.reduce_sum(driven * weights, 1, keepdims=True) / tf.maximum(costs, 1e-9)
    return ratio, costs > 0, weight


def _pull(values: list[Tensor], data: tuple[Any, ...]) -> Tensor:
    *_, prior, pull = data
    # Linear far out: a weight that the trips want near zero may go there.
    return pull * tf.reduce_sum(tf.sqrt(1 + (values[0] - prior) ** 2))


def _paper_loss(values: list[Tensor], data: tuple[Any, ...], seed: Tensor) -> Tensor:
    """Equation 2, summed over a trip's alternatives."""
    ratio, exists, weight = _batch(values, data, seed, tf.abs)
    loss = tf.where(exists, tf.clip_by_value(ratio - 1, 0.0, 1.0), 0.0)
    return tf.reduce_mean(weight * tf.reduce_sum(loss, 1)) + _pull(values, data)


def _robust_loss(values: list[Tensor], data: tuple[Any, ...], seed: Tensor) -> Tensor:
    """Equation 2 for the best alternative only, and concave: fitting most trips exactly beats all nearly."""
    ratio, exists, weight = _batch(
        values, data, seed, lambda logs: tf.exp(tf.clip_by_value(logs, -LOG_LIMIT, LOG_LIMIT))
    )
    regret = tf.clip_by_value(tf.reduce_max(tf.where(exists, ratio, 0.0), 1) - 1 + MARGIN, 0.0, 1.0)
    return tf.reduce_mean(weight * tf.math.log1p(regret / SOFTNESS)) + _pull(values, data)
