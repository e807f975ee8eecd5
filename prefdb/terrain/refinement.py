"""Past the paper: costs under which planned routes hold the same ground as the tracks do.

Induction cannot tell a class that people shun from one that is rare, and says little of slope. Here each
step plans a batch of legs, and makes whatever the plans have more of than the tracks dearer, as the road
side does with turns. A track is first matched to the cheapest line within a receiver's error of it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import coo_array

from prefdb import progress
from prefdb.terrain import functions
from prefdb.terrain.legs import Leg
from prefdb.terrain.survey import Function, Pieces, Survey, conditions_of, terms_of
from prefdb.tf import tf

_BATCH = 64
_STEPS = (160, 1200)  # between these, each leg is planned about eight times
_RATE = 0.12
# How many legs' worth of evidence it takes to move a part of the function from its default.
_FIRMNESS = {"constant": 0.05, "conditions": 0.3, "slope": 0.3, "steepness": 0.1, "relief": 0.3}


class _Learner(tf.Module):
    """The function's parts, as changes from the default.

    The slope curve and the steepness change by steps outwards from level ground, so ground steeper than any
    track's keeps what was learned from the steepest.
    """

    def __init__(self, default: Function, start: Function, survey: Survey, legs: int) -> None:
        self.default, self.start, self.area, self.legs = default, start, survey.area, legs
        self.base = functions.quadratics(default, self.area)
        knots, bands = np.array(default["knots"]), len(default["steepness"])
        outwards = (knots[:, None] * knots > 0) & (np.abs(knots[:, None]) >= np.abs(knots))
        self.spreads = {
            "slope": outwards,
            "steepness": np.tri(bands) * (np.arange(bands) > 0),
            "relief": np.eye(len(default["relief"])),
        }
        self.changes = {"classes": tf.Variable(functions.quadratics(start, self.area) - self.base)}
        for name, spread in self.spreads.items():
            change = np.linalg.lstsq(spread.astype(float), np.subtract(start[name], default[name]))[0]
            self.changes[name] = tf.Variable(change, dtype=tf.float32)
        self.firmness: dict[str, Any] = {name: _FIRMNESS[name] for name in self.spreads}
        self.firmness["classes"] = np.where(
            np.arange(25).reshape(5, 5), _FIRMNESS["conditions"], _FIRMNESS["constant"]
        ).astype(np.float32)
        self.optimizer = tf.keras.optimizers.Adam(_RATE, beta_1=0.7, beta_2=0.99, epsilon=1e-3)
        self.optimizer.build(list(self.changes.values()))

    def _part(self, name: str) -> Any:
        return tf.linalg.matvec(self.spreads[name].astype(np.float32), self.changes[name])

    def function(self) -> Function:
        parts = {name: (self.default[name] + self._part(name).numpy()).round(6).tolist() for name in self.spreads}
        return functions.with_quadratics(self.start | parts, self.area, self.base + self.changes["classes"].numpy())

    def amounts(self, pieces: Pieces, legs: Sequence[Leg]) -> dict[str, Any]:
        """The mean share of a track, less that of its plan, that each part of the function bears on."""
        lengths = pieces.totals(pieces.length, np.arange(len(legs)))[pieces.way, pieces.leg, 0]
        weight = np.where(pieces.way, -1, 1) * pieces.length / lengths / len(legs)
        terms = terms_of(self.start, pieces.slope, conditions_of(legs, self.start)[pieces.leg])
        knots = self.default["knots"]
        place = np.interp(pieces.slope, knots, np.arange(len(knots))).clip(max=len(knots) - 1.001)
        below, above = place.astype(int), place % 1
        # Sparse, as a dense product wakes BLAS's threads, which then spin on the cores that the planner needs.
        by_class = coo_array((weight, (pieces.cover, np.arange(len(weight)))), (len(self.base), len(weight)))
        amounts = {
            "classes": (by_class @ (terms[:, :, None] * terms[:, None]).reshape(-1, 25)).reshape(-1, 5, 5),
            "slope": np.bincount(np.r_[below, below + 1], np.r_[weight * (1 - above), weight * above], len(knots)),
            "steepness": np.bincount(pieces.steepness, weight, len(self.default["steepness"])),
            "relief": np.bincount(pieces.relief, weight, len(self.default["relief"])),
        }
        return {name: amount.astype(np.float32) for name, amount in amounts.items()}

    @tf.function
    def step(self, amounts: dict[str, Any], rate: Any) -> None:
        """Lower the mean log cost of a metre of track against that of a metre of plan."""
        with tf.GradientTape() as tape:
            loss = 0
            for name, change in self.changes.items():
                loss += tf.reduce_sum(amounts[name] * (change if name == "classes" else self._part(name)))
                loss += tf.reduce_sum(self.firmness[name] * change**2) / (2 * self.legs)
        variables = list(self.changes.values())
        self.optimizer.learning_rate.assign(rate)
        self.optimizer.apply(tape.gradient(loss, variables), variables)


def refine(
    survey: Survey, default: Function, start: Function, legs: Sequence[Leg], rng: np.random.Generator, effort: float = 1
) -> Function:
    learner = _Learner(default, start, survey, len(legs))
    steps = round(effort * np.clip(8 * len(legs) / _BATCH, *_STEPS))
    for step in progress.track(range(steps), "Refining the costs against planned routes"):
        batch = [legs[place] for place in rng.choice(len(legs), min(_BATCH, len(legs)), replace=False)]
        pieces = survey(learner.function(), batch, "matched", "planned")
        learner.step(learner.amounts(pieces, batch), tf.constant(effort * _RATE * (1 - step / steps) ** 2))
    return learner.function()
