"""How unlikely the matcher takes each arc and turn to be, in metres. It follows from the map alone."""

import numpy as np

from prefdb_pl.cch import Array

U_TURN_M = 80.0
RESTRICTED_M = 30.0
TURN_M = 10.0
PER_TURN = f"u_turn * {U_TURN_M} + (left_turn + right_turn) * {TURN_M} + enters_restricted::int * {RESTRICTED_M}"


def per_metre(length: Array, duration: Array) -> Array:
    """Between two fixes a driver more likely took the main road than a slow one of the same length."""
    kmh = 3.6 * length / np.maximum(duration, 1e-6)
    return ((80 / np.clip(kmh, 10, 80)) ** 0.25).astype(np.float32)
