"""Optimization steps, many in one compiled loop."""

from collections.abc import Callable
from typing import Any

import numpy as np

from prefdb.tf import tf

Tensor = Any


class Optimizer:
    """Adam or plain gradient descent on some tensors, for a loss of (tensors, data, a seed for the step)."""

    def __init__(self, loss: Callable[..., Tensor], start: list[Any], adam: bool, seed: int) -> None:
        self.loss, self.adam, self.seed, self.steps = loss, adam, seed, 0
        self.values = [np.array(value, np.float32) for value in start]
        self._moments = [[np.zeros_like(value) for value in self.values] for _ in range(2)]

    def run(self, count: int, rate: float, decay: float, data: tuple[Any, ...]) -> float:
        """Take so many steps, at `rate * decay ** (step / 100)`. Returns their mean loss."""
        limits = (tf.constant(self.steps), tf.constant(self.steps + count), tf.constant(self.seed))
        rates = tf.constant([rate, decay], tf.float32)
        state, total = _run(self.loss, self.adam, [self.values, *self._moments], *limits, rates, data)
        self.values, *self._moments = tf.nest.map_structure(np.array, state)
        self.steps += count
        return float(total) / count


@tf.function(jit_compile=True)
def _run(
    loss: Callable[..., Tensor], adam: bool, state: list[list[Tensor]], first: Tensor, last: Tensor, seed: Tensor,
    rates: Tensor, data: tuple[Any, ...],
) -> tuple[list[list[Tensor]], Tensor]:  # fmt: skip
    def step(at: Tensor, state: list[list[Tensor]], total: Tensor) -> tuple[Tensor, list[list[Tensor]], Tensor]:
        values, means, squares = state
        with tf.GradientTape() as tape:
            tape.watch(values)
            value = loss(values, data, tf.stack([seed, at]))
        moves = [tf.convert_to_tensor(gradient) for gradient in tape.gradient(value, values)]
        count = tf.cast(at + 1, tf.float32)
        if adam:
            means = [0.9 * mean + 0.1 * move for mean, move in zip(means, moves, strict=True)]
            squares = [0.999 * square + 0.001 * move**2 for square, move in zip(squares, moves, strict=True)]
            moves = [
                mean / (1 - 0.9**count) / (tf.sqrt(square / (1 - 0.999**count)) + 1e-8)
                for mean, square in zip(means, squares, strict=True)
            ]
        rate = rates[0] * rates[1] ** (count / 100)
        return (
            at + 1,
            [[old - rate * move for old, move in zip(values, moves, strict=True)], means, squares],
            total + value,
        )

    return tf.while_loop(lambda at, *_: at < last, step, (first, state, 0.0))[1:]


def padded(array: Any, least: int) -> Any:
    """With rows of zeros up to a power of two, as each new shape is compiled afresh."""
    size = max(least, 1 << (len(array) - 1).bit_length())
    return np.pad(array, [(0, size - len(array))] + [(0, 0)] * (array.ndim - 1))


def draw(size: int, count: Tensor, seed: Tensor) -> Tensor:
    """So many random rows of the first `count`."""
    return tf.random.stateless_uniform([size], seed, 0, count, tf.int32)
