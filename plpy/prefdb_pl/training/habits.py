"""Detours that one driver keeps taking and no feature explains.

They are learned as dearer arcs on the routes that the driver passes over, never as cheaper ones, so the
fleet's lower bounds still hold for that driver.
"""

from collections.abc import Iterator

import numpy as np

from prefdb_pl.cch import Array
from prefdb_pl.kernels.training import Runs, overlap
from prefdb_pl.network import Network
from prefdb_pl.packing import Arrays
from prefdb_pl.preferences import Factors, Preference
from prefdb_pl.training import predictions, trips
from prefdb_pl.training.session import Session

REPEATS = 3  # make a habit
STEP, ROUNDS = 1.3, 16
MIN_GAIN = 0.25  # in Jaccard similarity, summed over the driver's trips


def private_trips(session: Session, asked: Arrays) -> Arrays:
    """Which trips leave the predicted route where only their driver does, and does so repeatedly.

    The fleet must not learn from those, or one commuter's detour would become everybody's.
    """
    size, owners, moves = len(session.net.move_arc), [], []
    for rows, _, driven, found in session.paths(asked):
        keys = [np.unique(owner * size + move) for move, owner in map(trips.flatten, (driven, found))]
        owner, move = np.divmod(np.setdiff1d(keys[0], keys[1], assume_unique=True), size)
        owners.append(rows[owner])
        moves.append(move)
    owner, move = np.concatenate(owners), np.concatenate(moves)
    driver = session.arrays["driver"][asked["trip"]][owner]
    _, pair, own = np.unique(driver * size + move, return_inverse=True, return_counts=True)
    others = np.bincount(move, minlength=size)[move] - own[pair]
    private = (driver >= 0) & (own[pair] >= REPEATS) & (2 * others < own[pair])
    count = len(asked["trip"])
    return {"private": 3 * np.bincount(owner, private, count) > np.bincount(owner, minlength=count)}


def dislikes(model_id: int, ids: list[int]) -> Iterator[tuple[int, int, float]]:
    """Rows of one of a driver's trips, an arc and its multiplier. `ids` hold all trips of some drivers."""
    asked = predictions.ask(model_id, ids, None)
    net = asked.model.net
    driven = trips.routes(net, ids)
    for driver in np.unique(asked.driver[asked.driver >= 0]):
        own = np.flatnonzero(asked.driver == driver)
        chosen = [Preference(asked.model, choice) for choice in asked.choice[own].tolist()]
        for arc, multiplier in _learn(net, chosen, trips.some(driven, own), asked.interval[own]).items():
            yield ids[own[0]], int(net.arc_id[arc]), multiplier


def _learn(net: Network, chosen: list[Preference], driven: Runs, intervals: Array) -> dict[int, float]:
    """Make dearer the arcs that keep being predicted and passed over, and keep the round that did best."""
    taken = [
        np.unique(net.move_arc[driven.move[start:end]]) for start, end in zip(driven.start, driven.end, strict=True)
    ]
    all_taken = np.sort(np.concatenate(taken))
    found, stale = [np.empty(0, np.uint32)] * len(chosen), range(len(chosen))
    penalty: dict[int, float] = {}
    tried = []
    for _ in range(ROUNDS):
        factors: Factors = [(np.array(list(penalty), int), np.array(list(penalty.values())))]
        for trip in stale:
            one = trips.some(driven, np.array([trip]))
            [found[trip]] = predictions.from_first_to_last_arc(chosen[trip], factors, one, intervals[trip : trip + 1])
        sizes = overlap(net.move_turn, driven, predictions.as_runs(found))
        similarity = (sizes[:, 2] / (sizes[:, 0] + sizes[:, 1] - sizes[:, 2])).sum()
        tried.append((similarity - (MIN_GAIN if penalty else 0), dict(penalty)))

        passed = [np.setdiff1d(net.move_arc[moves], arcs) for moves, arcs in zip(found, taken, strict=True)]
        arcs, times = np.unique(np.concatenate(passed), return_counts=True)
        uses = np.searchsorted(all_taken, arcs, "right") - np.searchsorted(all_taken, arcs)
        shunned = arcs[(times >= REPEATS) & (times >= REPEATS * uses)]
        if not len(shunned):
            break
        penalty |= {arc: penalty.get(arc, 1.0) * STEP for arc in shunned.tolist()}
        stale = [trip for trip, moves in enumerate(found) if np.isin(net.move_arc[moves], shunned).any()]  # type: ignore[assignment]
    return max(tried, key=lambda attempt: attempt[0])[1]
