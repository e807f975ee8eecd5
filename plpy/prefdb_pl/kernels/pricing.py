"""What a move costs under one preference, at one time of day.

    cost = multiplier * (along the arc left + at the turn) + surcharge

Both parts are the preference's weights times features. Only duration changes over the day.
"""

from typing import NamedTuple

import numpy as np

from prefdb_pl.kernels.jit import F32, U32, Table, kernel, leaf
from prefdb_pl.kernels.roads import Moves

INTERVALS = 96  # of 15 minutes, from local midnight
LENGTH_FLOOR_M = 1e-6


class Speeds(NamedTuple):
    """An arc takes `duration[arc] * pace[profile[arc], interval]` seconds."""

    duration: F32
    profile: U32
    pace: Table[F32]


class Pricing(NamedTuple):
    speeds: Speeds
    per_second: float
    along: F32  # for each arc, of all features but duration
    at_turn: F32  # for each move
    arc_multiplier: F32
    multiplier: F32  # for each move: its turn's times that of the arc it leaves
    level: F32  # for each interval, the typical cost relative to the day's; the surcharge scales with it
    surcharge: float


@leaf
def seconds(speeds: Speeds, arc: int, interval: int) -> float:
    return speeds.duration[arc] * speeds.pace[speeds.profile[arc], interval]


@leaf
def along(pricing: Pricing, arc: int, interval: int) -> float:
    """The cost of driving a whole arc, before any multiplier."""
    return pricing.along[arc] + pricing.per_second * seconds(pricing.speeds, arc, interval)


@leaf
def move_cost(pricing: Pricing, moves: Moves, move: int, driven: float, interval: int) -> float:
    """`driven` is the cost of as much of the arc left as is driven."""
    surcharge = pricing.surcharge * pricing.level[interval] if moves.surcharged[move] else 0.0
    return pricing.multiplier[move] * (driven + pricing.at_turn[move]) + surcharge


@kernel
def move_costs(pricing: Pricing, moves: Moves, interval: int) -> F32:
    costs = np.empty(len(moves.head), np.float32)
    for move in range(len(costs)):
        driven = along(pricing, moves.state_arc[moves.tail[move]], interval)
        costs[move] = move_cost(pricing, moves, move, driven, interval)
    return costs


@kernel
def lower_bounds(pricing: Pricing, moves: Moves, start: int, end: int) -> F32:
    """Costs that, times an interval's level, exceed no move's cost in any interval from start to end."""
    bounds = np.full(len(moves.head), np.inf, np.float32)
    for move in range(len(bounds)):
        arc = moves.state_arc[moves.tail[move]]
        for interval in range(start, end):
            cost = move_cost(pricing, moves, move, along(pricing, arc, interval), interval)
            bounds[move] = min(bounds[move], cost / pricing.level[interval])
    return bounds
