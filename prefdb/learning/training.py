"""A whole training run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

from prefdb import models, progress
from prefdb.database import Connection, Database, value
from prefdb.learning import storage, trips
from prefdb.learning.fitting import Fit, Fitter
from prefdb.learning.pathfinder import Pathfinder
from prefdb.learning.settings import Settings
from prefdb.learning.trips import Trips
from prefdb.learning.updating import update
from prefdb.trips.matching import match_pending
from prefdb.workers import Workers


@dataclass
class Run:
    """What every command that learns works with."""

    conn: Connection
    workers: Workers
    trips: Trips

    @contextmanager
    def draft(self, trips: Trips, settings: Settings) -> Iterator[tuple[int, Pathfinder]]:
        """A new model that knows the speeds, drivers and places of these trips, and of no others."""
        with models.draft(self.conn, asdict(settings)) as model:
            with progress.step(f"Learning speeds and usual places from {len(trips):,} trips"):
                ids = trips.id.tolist()
                calls = [f"SELECT {function}(%s, %b::int8[])" for function in ("_learn_pace", "_learn_places")]
                list(self.workers.map(lambda worker, call: worker.execute(call, [model, ids]), calls))
                finder = Pathfinder(self.conn, self.workers, model, trips)
            yield model, finder

    def finish(self, model: int, finder: Pathfinder, fit: Fit, settings: Settings) -> Fit:
        """Store a fit in its draft, and learn drivers' own detours on top of it."""
        fit = replace(fit, weights=storage.in_seconds(finder, fit))
        storage.store(self.conn, model, finder, fit)
        if settings.habits:
            with progress.step("Looking for drivers' own detours"):
                storage.learn_dislikes(self.conn, self.workers, model, finder.trips)
        return fit


@contextmanager
def begin(db: Database, simulated: bool) -> Iterator[Run]:
    with db.writer() as conn:
        match_pending(db, conn)
        found = trips.usable(conn, simulated)
        # The user's own features may read other tables, which may have changed.
        if value(conn, "SELECT bool_or(NOT in_paper) FROM feature"):
            conn.execute("SELECT _refresh_feature_means(), _build_features()")
        with Workers(db) as workers:
            yield Run(conn, workers, found)


def train(db: Database, settings: Settings, simulated: bool = False, only_new: bool = False) -> dict[str, Any]:
    with begin(db, simulated) as run, run.draft(run.trips, settings) as (model, finder):
        fitter = Fitter(finder, settings)
        fit = run.finish(model, finder, update(run.conn, fitter) if only_new else fitter.fit()[0], settings)
        with progress.step("Publishing"):
            storage.store_assignment(run.conn, model, run.trips, fit.assignment)
            run.conn.execute("SELECT _prepare_model(%s)", [model])
            scores = {
                "trips": len(run.trips),
                "drivers": len(run.trips.drivers),
                "simulated": run.trips.simulated,
                "clusters": len(fit.weights) - 1,
                "chooses_by_context": fit.classifier is not None,
                "roads_learned": int((fit.multipliers.arc != 0).sum()),
                "drivers_with_detours": value(
                    run.conn, "SELECT count(DISTINCT driver) FROM driver_factor WHERE model_id = %s", model
                ),
                "validation": fitter.validation,
            }
            models.publish(run.conn, model, scores | {"history": fit.history})
    return {"model": model, **scores}
