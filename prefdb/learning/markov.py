"""The baseline of turn frequencies: a turn costs its seconds plus its surprise."""

import numpy as np

from prefdb.learning.fitting import Fit
from prefdb.learning.pathfinder import Pathfinder
from prefdb.learning.roads import Multipliers
from prefdb.learning.trips import Array

SECONDS_PER_NAT = (1, 2, 4, 8, 16, 32, 64)
SMOOTHING = (0.1, 1.0)


def fit(finder: Pathfinder) -> Fit:
    """Both constants are chosen on the latest quarter of the trips."""
    graph, rng = finder.graph, np.random.default_rng(0)
    duration = np.eye(1, len(finder.features))
    held = np.arange(len(finder.trips))[-min(1 + len(finder.trips) // 4, 3000) :]
    plain = Multipliers.none(finder)
    seen = finder.compare(
        held, 0 * held, duration, plain.of_moves(finder), rng, weight=np.ones(len(held)), trusting=True
    )
    earlier = graph["move_trips"].copy()
    earlier[seen.move] -= seen.counts[0]

    def multipliers(counts: Array, seconds: float, smoothing: float) -> Multipliers:
        counts = counts + smoothing
        surprise = -np.log(counts / np.bincount(graph["move_state"], counts)[graph["move_state"]])
        turn = plain.turn.copy()
        turn[graph["move_turn"]] = np.log1p(seconds * surprise / graph["move_seconds"].clip(1e-3)).clip(0, 6.9)
        return Multipliers(plain.arc, turn)

    def distance(constants: tuple[float, float]) -> float:
        return finder.compare(
            held, 0 * held, duration, multipliers(earlier, *constants).of_moves(finder), rng
        ).distance.mean()

    best = min(((seconds, smoothing) for seconds in SECONDS_PER_NAT for smoothing in SMOOTHING), key=distance)
    return Fit(duration, multipliers(graph["move_trips"], *best))
