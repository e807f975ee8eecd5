"""The network of section 4.6, which chooses a preference from a trip's context."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from prefdb.learning.optimizer import Optimizer, Tensor, draw, padded
from prefdb.learning.settings import Settings
from prefdb.learning.trips import Array
from prefdb.tf import tf

BATCH = 512
MIN_STEPS, MAX_STEPS, EPOCHS = 1200, 6000, 30
FLEET_HEAD_START = 0.005  # in Jaccard distance: a tie goes to the fleet
ENTROPY = 0.12  # keeps the soft assignment from settling before it has seen the differences
WEIGHT_DECAY = 0.2  # against the sum of the trips' losses
INPUT_DROPOUT = 0.05  # weather and places are often unknown when a route is asked for


@dataclass(frozen=True)
class Classifier:
    """The last row of `hidden` and of `output` is the bias; that of `drivers` is for unknown ones."""

    hidden: Array
    drivers: Array
    output: Array

    def logits(self, context: Array, driver: Array) -> Array:
        rows = np.where(driver >= 0, driver, len(self.drivers) - 1)
        return _forward([self.hidden, self.drivers, self.output], context, rows).numpy()

    def choose(self, context: Array, driver: Array, known: Array) -> Array:
        """As the database does: a driver that is not `known` gets the fleet's preference, 0."""
        return np.where(np.isin(driver, known[known >= 0]), self.logits(context, driver).argmax(axis=1), 0)


def fit(
    context: Array, driver: Array, drivers: int, losses: Array, importance: Array, settings: Settings,
    rng: np.random.Generator,
) -> Classifier:  # fmt: skip
    """Minimise the expected loss of a soft assignment. `losses` has a column for the fleet, then each cluster."""
    careful = settings.safeguards
    losses = losses.astype(np.float32)
    allowed = np.zeros(losses.shape[1], np.float32)
    if careful:
        losses[:, 0] -= FLEET_HEAD_START * losses.std()
        losses /= max(losses.std(), 1e-6) / 0.3  # so that the constants suit every kind of loss
    else:
        allowed[0] = -1e4  # the paper has no fleet to fall back on
    # An input that never varied teaches nothing, and must not matter on the day it does.
    varies = (np.ptp(context, axis=0) > 0).astype(np.float32)
    size = settings.hidden
    start = [
        np.vstack([rng.normal(0, 0.2, (context.shape[1], size)) * varies[:, None], np.full(size, 0.1)]),
        padded(np.zeros((drivers + 1, size)), 512),
        np.vstack([rng.normal(0, 0.1, (size, losses.shape[1])), np.zeros(losses.shape[1])]),
    ]
    rows = np.where(driver >= 0, driver, drivers).astype(np.int32)
    tables = tuple(padded(table, 8192) for table in (context * varies, rows, losses, importance))
    strengths = np.array(
        [settings.dropout, *np.multiply(careful, [INPUT_DROPOUT, ENTROPY, WEIGHT_DECAY / len(rows)])], np.float32
    )
    optimizer = Optimizer(_loss, start, True, settings.seed)
    steps = int(np.clip(EPOCHS * len(rows) // BATCH, MIN_STEPS, MAX_STEPS))
    optimizer.run(
        steps,
        settings.classifier_rate,
        0.2 ** (100 / steps),
        (tables, np.array(len(rows), np.int32), allowed, strengths),
    )
    hidden, by_driver, output = optimizer.values
    by_driver[drivers] = 0
    output[-1] += allowed
    return Classifier(hidden, by_driver[: drivers + 1], output)


def _forward(values: list[Tensor], context: Tensor, driver: Tensor, keep: Tensor = 1.0) -> Tensor:
    hidden, drivers, output = values
    neurons = tf.nn.relu(tf.matmul(context, hidden[:-1]) + hidden[-1] + tf.gather(drivers, driver))
    return tf.matmul(neurons * keep, output[:-1]) + output[-1]


def _loss(values: list[Tensor], data: tuple[Any, ...], seed: Tensor) -> Tensor:
    tables, count, allowed, strengths = data
    dropout, input_dropout, entropy, decay = tf.unstack(strengths)
    seeds = tf.random.split(seed, 3)
    rows = draw(BATCH, count, seeds[0])
    context, driver, losses, weight = (tf.gather(table, rows) for table in tables)
    context *= tf.cast(tf.random.stateless_uniform(context.shape, seeds[1]) >= input_dropout, tf.float32)
    keep = tf.cast(tf.random.stateless_uniform([BATCH, values[0].shape[1]], seeds[2]) >= dropout, tf.float32)
    logs = tf.nn.log_softmax(_forward(values, context, driver, keep / (1 - dropout)) + allowed)
    expected = tf.reduce_sum(tf.exp(logs) * (losses + entropy * logs), 1)
    return tf.reduce_mean(weight * expected) + decay * tf.add_n([tf.reduce_sum(value**2) for value in values])
