"""The context of a trip as the classifier's inputs (the paper's Table 2), for training and routing alike.

The driver, whose one-hot code would dwarf the rest, is passed beside these as an index.
"""

import math

import numpy as np

from prefdb_pl.kernels.jit import F32, F64, I64, Table, kernel, leaf
from prefdb_pl.kernels.roads import metres_between, metres_per_degree_east

WEATHERS = ("clear", "rain", "snow", "fog")
RANKS = 5
PLACE_RADIUS_M = 150.0
# Where each part begins: the clock face, Monday to Sunday, winter to autumn, weather, start and end ranks.
CLOCK, WEEKDAY, SEASON, WEATHER, START, END, INPUTS = 0, 2, 9, 13, 17, 22, 27
_DAY_S = 86400


@kernel
def encode(
    local: F64, month: I64, south: bool, weather: I64, ends: Table[F64], driver: I64, places: Table[F64]
) -> Table[F32]:
    """`local` is the wall clock as seconds from 1970, `month` counts from 0, and a row of `places` holds a
    driver's usual starts, then ends. What is unknown (NaN or -1) stays all zeros.
    """
    inputs = np.zeros((len(local), INPUTS), np.float32)
    for trip in range(len(local)):
        if math.isfinite(local[trip]):
            angle = 2 * math.pi * (local[trip] % _DAY_S) / _DAY_S
            inputs[trip, CLOCK], inputs[trip, CLOCK + 1] = math.sin(angle), math.cos(angle)
            inputs[trip, WEEKDAY + (math.floor(local[trip] / _DAY_S) + 3) % 7] = 1
            inputs[trip, SEASON + (month[trip] + (7 if south else 1)) % 12 // 3] = 1
        if weather[trip] >= 0:
            inputs[trip, WEATHER + weather[trip]] = 1
        for side in range(2 if driver[trip] >= 0 else 0):
            rank = _rank(places[driver[trip]], side, ends[trip, 2 * side], ends[trip, 2 * side + 1])
            if rank >= 0:
                inputs[trip, START + RANKS * side + rank] = 1
    return inputs


@leaf
def _rank(places: F64, side: int, lon: float, lat: float) -> int:
    nearest, found = PLACE_RADIUS_M, -1
    for rank in range(RANKS):
        at = 2 * (RANKS * side + rank)
        metres = metres_between(lon, lat, places[at], places[at + 1], metres_per_degree_east(lat))
        if metres < nearest:
            nearest, found = metres, rank
    return found


@kernel
def usual_places(points: Table[F64]) -> Table[F64]:
    """The most frequent places among some points, as rows of longitude, latitude and count.

    The point with most others near it founds a place, which takes those points; and so on while one repeats.
    """
    east = metres_per_degree_east(points[0, 1])
    near = np.zeros((len(points), len(points)), np.bool_)
    neighbours = np.zeros(len(points), np.int64)
    for one in range(len(points)):
        for other in range(len(points)):
            apart = metres_between(points[one, 0], points[one, 1], points[other, 0], points[other, 1], east)
            near[one, other] = apart < PLACE_RADIUS_M
            neighbours[one] += near[one, other]
    places, count = np.zeros((RANKS, 3)), 0
    while count < RANKS and neighbours.max() >= 2:
        founder = neighbours.argmax()
        size = neighbours[founder]
        for member in range(len(points)):
            if near[founder, member] and neighbours[member] > 0:
                places[count, 0] += points[member, 0] / size
                places[count, 1] += points[member, 1] / size
                neighbours[member] = -1
                for other in range(len(points)):
                    neighbours[other] -= near[member, other] and neighbours[other] > 0
        places[count, 2] = size
        count += 1
    return places[:count]
