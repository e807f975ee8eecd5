"""The scorecard: every method trained on the earliest trips and scored on the rest."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import shapely
from psycopg.types.json import Jsonb

from prefdb import progress
from prefdb.database import Connection, Database, rows
from prefdb.errors import PrefdbError
from prefdb.learning import markov, scoring, training
from prefdb.learning.fitting import Fit, Fitter
from prefdb.learning.pathfinder import Pathfinder
from prefdb.learning.settings import PAPER, Settings
from prefdb.learning.training import Run
from prefdb.learning.trips import Array, Trips
from prefdb.payloads import fetch

TRAINING_SHARE = 0.8
MIN_TRIPS, MAX_TEST_TRIPS = 5, 20_000
BATCH = 500
METHODS = ("shortest", "fastest", "markov", "paper", "fleet", "personal")


def split(trips: Trips) -> tuple[Trips, Trips]:
    if len(trips) < MIN_TRIPS:
        raise PrefdbError(f"Scoring needs at least {MIN_TRIPS} matched trips, and there are {len(trips)}. Import more.")
    boundary = int(TRAINING_SHARE * len(trips))
    return trips[:boundary], trips[boundary:]


def evaluate(db: Database, settings: Settings, simulated: bool = False) -> dict[str, Any]:
    with training.begin(db, simulated) as run:
        earlier, later = split(run.trips)
        card = Scorecard(run, later[:: -(-len(later) // MAX_TEST_TRIPS)])
        result: dict[str, Any] = {"trips": len(card.trips), "training_trips": len(earlier), "hindsight": {}}
        for name, model, fit in _trained(run, earlier, settings):
            preferences = {method: method for method in ("shortest", "fastest", "fleet")} if name == "personal" else {}
            for method, preference in (preferences | {name: None}).items():
                card.add(method, model, preference)
            if name == "personal":
                result["duration_error"] = card.duration_error
                result["clusters"] = len(fit.weights) - 1
            if len(fit.weights) > 1 or (name == "personal" and run.trips.simulated):
                found = hindsight(run, Pathfinder(run.conn, run.workers, model, card.trips), fit)
                result["hindsight"][name] = found["jaccard_distance"]
                if name == "personal" and run.trips.simulated:
                    result["recovery"] = found
        result |= card.result() | {"left_out": _left_out(run.conn, later, len(card.trips))}
        run.conn.execute(
            "INSERT INTO experiment (kind, settings, scores) VALUES ('evaluate', %s, %s)",
            [Jsonb(asdict(settings)), Jsonb(result)],
        )
    return result


def _trained(run: Run, trips: Trips, settings: Settings) -> Iterator[tuple[str, int, Fit]]:
    """Each method as a draft model, so that it is scored by the very code that serves routes."""
    paper = replace(PAPER, seed=settings.seed)
    for name, chosen in (("personal", settings), ("paper", paper), ("markov", paper)):
        progress.say(f"Training: {name}")
        with run.draft(trips, chosen) as (model, finder):
            fit = markov.fit(finder) if name == "markov" else Fitter(finder, chosen).fit()[0]
            yield name, model, run.finish(model, finder, fit, chosen)


class Scorecard:
    def __init__(self, run: Run, trips: Trips) -> None:
        self.run, self.trips = run, trips
        self.fixes = scoring.raw_fixes(run.conn, trips.id)
        self.measures: dict[str, dict[str, Array]] = {}
        self.duration_error: float | None = None

    def add(self, method: str, model: int, preference: str | None) -> None:
        def from_arcs(worker: Connection, ids: list[int]) -> Array:
            return fetch(worker, "_score_trips(%s, %b::int8[], %s::text)", model, ids, preference)["overlap"]

        def from_fixes(worker: Connection, ids: list[int]) -> list[tuple[float, float]]:
            found = predict(worker, {trip: self.fixes[trip] for trip in ids}, model, preference)
            return [
                (scoring.fix_coverage(self.fixes[trip], line), error)
                for trip, (line, error) in zip(ids, found, strict=True)
            ]

        with progress.step(f"Scoring: {method}"):
            overlap = np.concatenate(list(self.run.workers.map(from_arcs, _batches(self.trips.id.tolist()))))
            found = [row for batch in self.run.workers.map(from_fixes, _batches(list(self.fixes))) for row in batch]
        coverage, errors = np.array(found, float).reshape(-1, 2).T
        self.measures[method] = scoring.of_overlap(overlap) | {"fix_coverage": coverage}
        self.duration_error = float(np.nanmedian(errors)) if np.isfinite(errors).any() else None

    def result(self) -> dict[str, Any]:
        distance = {method: self.measures[method]["jaccard_distance"] for method in METHODS}
        pairs = (("fleet", "fastest"), ("personal", "fleet"))
        gains = {f"{one}_over_{other}": distance[other] - distance[one] for one, other in pairs}
        return {
            "coverage_trips": len(self.fixes),
            "methods": {method: scoring.with_intervals(self.measures[method]) for method in METHODS},
            "gains": scoring.with_intervals(gains),
        }


def predict(conn: Connection, fixes: dict[int, Array], model: int, preference: str | None) -> list[tuple[Array, float]]:
    """For each trip, the line predicted from its first and last fix, and the relative error of its duration."""
    ends = np.array([[*points[0], *points[-1]] for points in fixes.values()]).T.tolist()
    query = """
        WITH asked AS (
            SELECT array_agg(driver) AS drivers, array_agg(_point(ST_Point(x1, y1))) AS origins,
                   array_agg(_point(ST_Point(x2, y2))) AS destinations, array_agg(weather) AS weathers,
                   array_agg(_moment(coalesce(started_at, timestamp '2000-01-05 12:00' AT TIME ZONE timezone))) AS moments,
                   array_agg(duration_s) AS durations
            FROM (SELECT * FROM unnest(%s::int8[], %s::float8[], %s::float8[], %s::float8[], %s::float8[])
                                WITH ORDINALITY listed (id, x1, y1, x2, y2, place)
                  JOIN trip USING (id) CROSS JOIN (SELECT timezone FROM map) map ORDER BY place) trips)
        SELECT route.geom, abs(route.duration_s / nullif(durations[ordinality], 0) - 1)
        FROM asked, _route_batch(drivers, origins, destinations, moments, weathers, %s::text, NULL, %s) WITH ORDINALITY route
        ORDER BY ordinality"""
    found = conn.execute(query, [list(fixes), *ends, preference, model], binary=True).fetchall()
    return [
        (shapely.get_coordinates(shapely.from_wkb(line)), np.nan if error is None else error) for line, error in found
    ]


def hindsight(run: Run, finder: Pathfinder, fit: Fit) -> dict[str, float]:
    """With each trip in the cluster that best explains its own route, as in section 5.5: not a prediction."""
    trips, rng = np.arange(len(finder.trips)), np.random.default_rng(0)
    weights, multiplier = fit.weights[min(1, len(fit.weights) - 1) :], fit.multipliers.of_moves(finder)
    regret, distance = finder.compare_each(trips, weights, multiplier, rng)
    # Many routes are the cheapest under several clusters; those go to the one that explains most trips.
    tied = regret <= regret.min(axis=1, keepdims=True) + 1e-6
    shares = np.ones(len(weights))
    for _ in range(20):
        shares = (tied * shares / (tied @ shares)[:, None]).mean(axis=0) + 1e-12
    cluster = (tied * shares).argmax(axis=1)
    result = {"jaccard_distance": float(distance[trips, cluster].mean())}
    if finder.trips.simulated:
        true, truth = true_preferences(run.conn, finder)
        driven = finder.compare(trips, cluster, weights, multiplier, rng).driven
        votes = np.zeros((len(true), len(weights)))
        np.add.at(votes, truth, tied * shares / (tied @ shares)[:, None])
        # A true preference is compared with the cluster that holds most of its trips, or a trip's with its own.
        for name, learned in (("cosine_distance", votes.argmax(axis=1)[truth]), ("cosine_distance_by_trip", cluster)):
            cosines = scoring.cosine_distances(finder.features, finder.mean, weights[learned], true, truth, driven)
            result[name] = float(cosines.mean())
    return result


def true_preferences(conn: Connection, finder: Pathfinder) -> tuple[Array, Array]:
    """The simulated preferences, and which of them each trip followed."""
    known = rows(conn, "SELECT * FROM simulated_preference WHERE feature = ANY(%s)", finder.features)
    true = np.zeros((max(row["id"] for row in known) + 1, len(finder.features)))
    for row in known:
        true[row["id"], finder.features.index(row["feature"])] = row["weight"]
    followed: dict[int, int] = dict(
        conn.execute(
            "SELECT id, true_preference FROM trip WHERE id = ANY(%b::int8[])", [finder.trips.id.tolist()]
        ).fetchall()
    )
    return true, np.array([followed[trip] for trip in finder.trips.id.tolist()])


def _left_out(conn: Connection, later: Trips, scored: int) -> dict[str, int]:
    """The trips of the test period that were not scored, by reason."""
    query = """
        SELECT CASE status WHEN 'matched' THEN 'on_one_arc' ELSE status END, count(*)
        FROM trip LEFT JOIN trip_route ON trip_id = id, (SELECT started_at AS since, track_id AS track FROM trip WHERE id = %s) first
        WHERE simulated = %s AND (status <> 'matched' OR arcs[2] IS NULL)
          AND coalesce(started_at >= since, since IS NULL AND (started_at IS NOT NULL OR track_id >= track))
        GROUP BY 1 ORDER BY 2 DESC, 1"""
    reasons: dict[str, int] = dict(conn.execute(query, [int(later.id[0]), later.simulated]).fetchall())
    return reasons | ({"beyond_the_sample": len(later) - scored} if len(later) > scored else {})


def _batches(ids: list[int]) -> list[list[int]]:
    return [ids[at : at + BATCH] for at in range(0, len(ids), BATCH)]
