"""Moving the published model on from where it stands, with the trips that it has not seen."""

from dataclasses import replace
from typing import Any

import numpy as np

from prefdb import progress
from prefdb.database import Connection, rows
from prefdb.errors import PrefdbError
from prefdb.learning.fitting import Fit, Fitter
from prefdb.learning.roads import Multipliers
from prefdb.learning.trips import Array

ROUNDS = 20
REPLAY, MIN_REPLAY = 2, 1000  # old trips for each new one, so that those are not forgotten


def update(conn: Connection, fitter: Fitter) -> Fit:
    """The published model's parts stay as they are chosen; their numbers move."""
    finder, settings = fitter.finder, fitter.settings
    published = rows(conn, "SELECT id, scores FROM model WHERE published AND area IS NULL")
    if not published or published[0]["scores"].get("simulated") != finder.trips.simulated:
        raise PrefdbError("There is no published model of these trips to update. Run `prefdb train` without --update.")
    model, scores = published[0]["id"], published[0]["scores"]

    def stored(query: str, ids: Array, default: Any) -> Array:
        known: dict[int, Any] = dict(conn.execute(f"SELECT {query} WHERE model_id = %s", [model]).fetchall())
        return np.array([known.get(key, default) for key in ids.tolist()], type(default))

    assignment = stored("trip_id, cluster FROM cluster_assignment", finder.trips.id, -1)
    new, old = np.flatnonzero(assignment < 0), np.flatnonzero(assignment >= 0)
    progress.say(f"Updating model {model} with {len(new):,} new trips")
    weights = np.tile(fitter.usual, (scores["clusters"] + 1, 1))
    for row in rows(conn, "SELECT * FROM preference WHERE model_id = %s AND feature = ANY(%s)", model, finder.features):
        weights[row["cluster"], finder.features.index(row["feature"])] = row["weight"]
    arc = stored("arc_id, ln(multiplier) FROM arc_factor", finder.graph["arc_id"], np.float32(0))
    turn = stored("turn_id, ln(multiplier) FROM turn_factor", finder.graph["turn_id"], np.float32(0))
    fit = Fit(weights, Multipliers(arc, turn))

    if scores["chooses_by_context"]:
        fit = fitter.classify(fitter.all, fit)
    if len(new) and settings.road_rounds:
        replayed = fitter.rng.permutation(old)[: max(REPLAY * len(new), MIN_REPLAY)]
        fit = fitter.roads_beneath(np.union1d(new, replayed), fit, min(ROUNDS, settings.road_rounds))
    if len(new) and len(weights) > 1:
        regret, _ = finder.compare_each(new, fit.weights[1:], fit.multipliers.of_moves(finder), fitter.rng)
        assignment[new] = 1 + regret.argmin(axis=1)
    return replace(fit, assignment=assignment.clip(0))
