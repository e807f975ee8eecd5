"""Writing a fitted model into its draft's tables."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from prefdb.database import Connection
from prefdb.learning.classifier import Classifier
from prefdb.learning.fitting import Fit
from prefdb.learning.pathfinder import Pathfinder
from prefdb.learning.roads import Multipliers
from prefdb.learning.trips import Array, Trips
from prefdb.workers import Workers

NEGLIGIBLE = 1e-3  # as a logarithm
HABIT_TRIPS, HABIT_DRIVERS = 200, 50  # each driver's latest trips; drivers in one call


def store(conn: Connection, model: int, finder: Pathfinder, fit: Fit) -> None:
    with conn.transaction():
        store_preferences(conn, model, finder.features, fit.weights)
        store_multipliers(conn, model, finder, fit.multipliers)
        if fit.classifier:
            _store_classifier(conn, model, finder.trips.drivers, fit.classifier)


def in_seconds(finder: Pathfinder, fit: Fit) -> Array:
    """Only ratios of weights matter, so scale each preference until the driven routes cost their duration."""
    trips = np.arange(0, len(finder.trips), 1 + len(finder.trips) // 2000)
    plain, scaled = (
        finder.compare(trips, 0 * trips, fit.weights, multiplier, np.random.default_rng(0)).driven.sum(axis=0)
        for multiplier in (Multipliers.none(finder).of_moves(finder), fit.multipliers.of_moves(finder))
    )
    return fit.weights * (plain[0] / np.maximum(fit.weights @ scaled, 1e-9))[:, None]


def store_preferences(conn: Connection, model: int, features: list[str], weights: Array) -> None:
    rows = (
        (model, cluster, feature, weight)
        for cluster, row in enumerate(weights.tolist())
        for feature, weight in zip(features, row, strict=True)
    )
    _copy(conn, "preference", rows)


def store_multipliers(conn: Connection, model: int, finder: Pathfinder, multipliers: Multipliers) -> None:
    arcs, turns = (np.abs(logs) > NEGLIGIBLE for logs in (multipliers.arc, multipliers.turn))
    conn.execute(
        """INSERT INTO arc_factor (model_id, arc_id, multiplier, pace)
           SELECT %s, *, 1 FROM unnest(%b::int[], %b::real[])
           ON CONFLICT (model_id, arc_id) DO UPDATE SET multiplier = excluded.multiplier""",
        [model, finder.graph["arc_id"][arcs].tolist(), np.exp(multipliers.arc[arcs]).tolist()],
    )
    factors = zip(finder.graph["turn_id"][turns].tolist(), np.exp(multipliers.turn[turns]).tolist(), strict=True)
    _copy(conn, "turn_factor", ((model, *factor) for factor in factors))


def store_assignment(conn: Connection, model: int, trips: Trips, assignment: Array | None) -> None:
    clusters = [0] * len(trips) if assignment is None else assignment.tolist()
    _copy(conn, "cluster_assignment", ((model, *row) for row in zip(trips.id.tolist(), clusters, strict=True)))


def learn_dislikes(conn: Connection, workers: Workers, model: int, trips: Trips) -> None:
    """The rest of the model must be stored: a habit is what that fails to predict."""
    order = np.argsort(trips.driver, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(trips.driver[order])) + 1)
    own = [trips.id[rows[-HABIT_TRIPS:]] for rows in groups if trips.driver[rows[0]] >= 0]
    batches = [np.concatenate(own[at : at + HABIT_DRIVERS]).tolist() for at in range(0, len(own), HABIT_DRIVERS)]
    query = "SELECT %(model)s, driver, arc_id, multiplier FROM _find_dislikes(%(model)s, %(ids)s::int8[]) JOIN trip ON id = trip_id"
    found = list(
        workers.map(lambda worker, ids: worker.execute(query, {"model": model, "ids": ids}).fetchall(), batches)
    )
    _copy(conn, "driver_factor", (row for rows in found for row in rows))


def _store_classifier(conn: Connection, model: int, drivers: list[str], classifier: Classifier) -> None:
    layers = {"hidden": classifier.hidden, "output": classifier.output}
    rows = ((model, layer, *row) for layer, table in layers.items() for row in enumerate(table.tolist()))
    _copy(conn, "classifier_weight", rows)
    conn.cursor().executemany(
        "UPDATE model_driver SET weights = %s WHERE (model_id, driver) = (%s, %s)",
        [(weights, model, driver) for driver, weights in zip(drivers, classifier.drivers[:-1].tolist(), strict=True)],
    )


def _copy(conn: Connection, table: str, rows: Iterable[Sequence[Any]]) -> None:
    with conn.cursor().copy(f"COPY {table} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)
