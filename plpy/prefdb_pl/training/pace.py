"""Learning how long roads really take, from the times of matched trips.

Each level is a ratio of observed to expected seconds, pulled towards the level above it by a prior worth
some seconds of driving: the whole map, the time of day, the road class, an arc's neighbours, the arc, and
the arc at that time of day.
"""

import numpy as np

from prefdb_pl import db
from prefdb_pl.cch import Array
from prefdb_pl.kernels.pricing import INTERVALS
from prefdb_pl.network import Network
from prefdb_pl.requests import interval_of
from prefdb_pl.training import trips

MAP_PRIOR_S, CLASS_PRIOR_S, NEIGHBOUR_PRIOR_S, ARC_PRIOR_S, ARC_DAY_PRIOR_S = 600.0, 1800.0, 60.0, 30.0, 240.0
BUSY_S = 1200.0  # of driving, from which an arc has a day of its own
LONGEST_DELAY_S = 90.0  # on one arc; a longer one is the driver's doing
LIMITS = (0.25, 8.0)
_apart = np.abs((np.arange(INTERVALS)[:, None] - np.arange(INTERVALS) + INTERVALS // 2) % INTERVALS - INTERVALS // 2)
_SMOOTH = np.exp(-0.5 * (_apart / 3) ** 2)


def learn(net: Network, model_id: int, ids: list[int]) -> None:
    arc, interval, observed, expected = _observations(net, ids)
    if not len(arc):
        return
    count, road_class = len(net.arc_id), net.arrays["road_class"]
    classes = len(net.arrays["classes"])

    def ratio(groups: Array, size: int, prior: float, by_day: bool = False, toward: Array | float = 1) -> Array:
        keys, shape = (groups * INTERVALS + interval, (size, INTERVALS)) if by_day else (groups, (size,))
        seen, due = (np.bincount(keys, values, np.prod(shape)).reshape(shape) for values in (observed, expected))
        if by_day:
            seen, due = seen @ _SMOOTH, due @ _SMOOTH
        return (seen + prior * toward) / (due + prior)

    day = np.ones((classes, INTERVALS))
    for groups, prior in ((np.zeros(classes, int), MAP_PRIOR_S), (np.arange(classes), CLASS_PRIOR_S)):
        for by_day in (False, True):
            factor = ratio(groups[road_class[arc]], classes, prior, by_day).reshape(classes, -1)[groups]
            day *= factor
            expected *= np.broadcast_to(factor, day.shape)[road_class[arc], interval]

    seen, due = (_around(net, np.bincount(arc, values, count)) for values in (observed, expected))
    level = ratio(arc, count, ARC_PRIOR_S, toward=(seen + NEIGHBOUR_PRIOR_S) / (due + NEIGHBOUR_PRIOR_S))
    expected *= level[arc]
    busy = np.bincount(arc, expected, count) >= BUSY_S
    own_day = ratio(np.where(busy, np.cumsum(busy), 0)[arc], busy.sum() + 1, ARC_DAY_PRIOR_S, by_day=True)[1:]
    _store(net, model_id, day.clip(*LIMITS), level.clip(*LIMITS), busy, own_day.clip(*LIMITS))


def _observations(net: Network, ids: list[int]) -> tuple[Array, Array, Array, Array]:
    """Observed and expected seconds, summed by arc and by the interval of departure."""
    timed = f"{trips.LISTED} JOIN prefdb.trip_route ON trip_id = id WHERE seconds IS NOT NULL ORDER BY place"
    keys, sums = np.empty(0, np.int64), np.empty((2, 0))
    for chunk in trips.in_chunks(ids):
        cuts = db.records(
            timed, {"id": ("int8", "id"), "start": ("float4", "start_m"), "end": ("float4", "end_m")}, chunk
        )
        if not len(cuts):
            continue
        chunk = cuts["id"].tolist()
        counts, arcs = trips.arcs_of(net, chunk)
        length, last = net.roads.length[arcs].astype(float), np.cumsum(counts) - 1
        metres = length.copy()
        metres[last] = cuts["end"]
        metres[last - counts + 1] -= cuts["start"]
        expected = net.arrays["duration"][arcs] * metres.clip(0) / length.clip(1e-6)
        observed = db.elements("seconds", trips.ROUTES, np.float32, chunk).clip(0, 3 * expected + LONGEST_DELAY_S)
        new = arcs * INTERVALS + np.repeat(interval_of(trips.conditions(chunk)[0]), counts)
        keys, inverse = np.unique(np.append(keys, new), return_inverse=True)
        sums = np.array([np.bincount(inverse, values) for values in np.hstack([sums, [observed, expected]])])
    return *np.divmod(keys, INTERVALS), sums[0], sums[1]


def _around(net: Network, values: Array) -> Array:
    """For each arc, the sum over the arcs of its class that lead to it or from it."""
    one, other = net.move_arc, net.moves.state_arc[net.moves.head]
    road_class = net.arrays["road_class"]
    alike = (road_class[one] == road_class[other]) & (net.roads.twin[one] != other)
    one, other = one[alike], other[alike]
    return np.bincount(one, values[other], len(values)) + np.bincount(other, values[one], len(values))


def _store(net: Network, model_id: int, day: Array, level: Array, busy: Array, own_day: Array) -> None:
    for name, factors in zip(net.arrays["classes"].tolist(), day.tolist(), strict=True):
        db.query("INSERT INTO prefdb.class_pace VALUES ($1::int, $2::text, $3::float4[])", model_id, name, factors)
    arcs = np.flatnonzero(busy | (np.abs(level - 1) > 0.01))
    first = np.where(busy, (np.cumsum(busy) - 1) * INTERVALS + 1, 0)[arcs]
    db.query(
        f"""INSERT INTO prefdb.arc_factor (model_id, arc_id, multiplier, pace, day)
            SELECT $1::int, id, 1, pace, CASE WHEN first > 0 THEN ($5::float4[])[first : first + {INTERVALS - 1}] END
            FROM unnest($2::int[], $3::float4[], $4::int[]) factor (id, pace, first)""",
        *(model_id, net.arc_id[arcs].tolist(), level[arcs].tolist(), first.tolist(), own_day.ravel().tolist()),
    )
