"""The paper's two grid searches (Tables 5 and 7), on validation trips."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from psycopg.types.json import Jsonb

from prefdb import progress
from prefdb.database import Database
from prefdb.learning import classifier, clustering, evaluation, training
from prefdb.learning.fitting import Fitter
from prefdb.learning.settings import PAPER, Settings
from prefdb.learning.trips import Array

OPTIMIZERS, CLUSTERS = ("adam", "gd"), (1, 2, 4, 8, 12, 16)
RATES = ((1e-2, 1.0), (1e-3, 1.0), (1e-4, 1.0), (1.0, 0.95))  # each with its decay
LOSSES, NEURONS, DROPOUTS, CLASSIFIER_RATES = (
    ("plain", "squared"),
    (32, 64, 128, 256),
    (0.0, 0.25, 0.5),
    (1e-2, 1e-3, 1e-4),
)
Row = dict[str, Any]


def tune(
    db: Database, seed: int = 0, iterations: int = PAPER.iterations, clusters: Sequence[int] = CLUSTERS,
    max_trips: int = 20_000, simulated: bool = False,
) -> dict[str, Any]:  # fmt: skip
    """The trips that `evaluate` tests on are left alone. Of the others, the latest fifth validate."""
    interval = -(-iterations // 10)
    base = replace(PAPER, seed=seed, iterations=iterations, pathfinding_interval=interval, clustering_interval=interval)
    with training.begin(db, simulated) as run:
        trips = evaluation.split(run.trips)[0][-max_trips:]
        with run.draft(trips, base) as (_, finder):
            fitter = Fitter(finder, base)
            earlier, later = np.split(fitter.all, [int(evaluation.TRAINING_SHARE * len(trips))])
            tried = list(_clusterings(fitter, earlier, later, clusters))
            best, weights = min(tried, key=lambda pair: pair[0]["loss"])
            chosen = list(_classifiers(fitter, earlier, later, weights))
        results = {"clustering": [row for row, _ in tried], "classifier": chosen}
        with run.conn.transaction():
            for kind, table in results.items():
                for row in table:
                    scores = {name: row[name] for name in ("loss", "jaccard_distance")}
                    settings = {name: given for name, given in row.items() if name not in scores}
                    run.conn.execute(
                        "INSERT INTO experiment (kind, settings, scores) VALUES (%s, %s, %s)",
                        [f"tune_{kind}", Jsonb(settings), Jsonb(scores)],
                    )
    best_classifier = min(chosen[1:], key=lambda row: row["loss"])
    return results | {"validation_trips": len(later), "best_clustering": best, "best_classifier": best_classifier}


def _clusterings(fitter: Fitter, earlier: Array, later: Array, counts: Sequence[int]) -> Iterator[tuple[Row, Array]]:
    """As in the paper, a validation trip is scored under the cluster that suits it best."""
    finder, plain = fitter.finder, fitter.plain.of_moves(fitter.finder)
    grid = list(product(OPTIMIZERS, RATES, counts))
    for optimizer, (rate, decay), count in progress.track(grid, "Searching the grid of Table 5"):
        row: Row = {"optimizer": optimizer, "learning_rate": rate, "decay": decay, "clusters": count}
        settings, rng = replace(fitter.settings, **row), np.random.default_rng(fitter.settings.seed)
        weights = clustering.estimate(finder, earlier, count, fitter.usual, plain, settings, rng).weights
        regret, distance = finder.compare_each(later, weights, plain, rng)
        yield row | _scores(regret, distance, regret.argmin(axis=1)), weights


def _classifiers(fitter: Fitter, earlier: Array, later: Array, weights: Array) -> Iterator[Row]:
    finder, rng = fitter.finder, fitter.rng
    regret, distance = finder.compare_each(fitter.all, weights, fitter.plain.of_moves(finder), rng)
    yield {
        "classifier_loss": "random choice",
        "loss": float(regret[later].mean()),
        "jaccard_distance": float(distance[later].mean()),
    }
    context, driver = finder.graph["context"], finder.trips.driver
    losses = np.pad(regret[earlier], [(0, 0), (1, 0)])  # the fleet's column, which the paper never chooses
    grid = list(product(LOSSES, NEURONS, DROPOUTS, CLASSIFIER_RATES))
    for loss, hidden, dropout, rate in progress.track(grid, "Searching the grid of Table 7"):
        row: Row = {"classifier_loss": loss, "hidden": hidden, "dropout": dropout, "classifier_rate": rate}
        settings: Settings = replace(fitter.settings, **row)
        inputs = (context[earlier], driver[earlier], len(finder.trips.drivers), losses ** (1 + (loss == "squared")))
        network = classifier.fit(*inputs, fitter.importance[earlier], settings, np.random.default_rng(settings.seed))
        yield row | _scores(
            regret[later], distance[later], network.logits(context[later], driver[later]).argmax(axis=1) - 1
        )


def _scores(regret: Array, distance: Array, cluster: Array) -> Row:
    trips = np.arange(len(cluster))
    return {"loss": float(regret[trips, cluster].mean()), "jaccard_distance": float(distance[trips, cluster].mean())}
