"""Training, tuning and evaluating an area's cost function."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from prefdb import progress
from prefdb.database import Database
from prefdb.errors import PrefdbError
from prefdb.terrain import functions, metrics, tuning
from prefdb.terrain.areas import find_area
from prefdb.terrain.legs import Leg, Selection, along, for_learning, load_tracks
from prefdb.terrain.survey import Function, Survey
from prefdb.terrain.trails import wear_trails
from prefdb.workers import Workers

_HELD_OUT = 0.1
_TUNING_SHARE = 0.1
_MOST_CELLS = 3_000_000  # along all tracks; more would add time and memory, and teach little
_MOST_TUNING_TRACKS = 2000


def stages(
    survey: Survey, default: Function, tracks: Sequence[Leg], seed: int, paper: bool
) -> Iterator[tuple[str, Function]]:
    """The function after each stage: the paper's two, or those that go past it. The last is the one to use."""
    from prefdb.terrain.induction import induce
    from prefdb.terrain.refinement import refine

    rng = np.random.default_rng(seed)
    tracks = _affordable(_shuffled(tracks, rng))
    default = functions.with_ranges(default, survey.area, tracks)
    with progress.step(f"Inducing costs from {len(tracks):,} tracks"):
        function = induce(survey, default, tracks)
    few = tracks[: np.clip(round(_TUNING_SHARE * len(tracks)), min(100, 1 + len(tracks) // 2), _MOST_TUNING_TRACKS)]
    if paper:
        yield "induced", function
        yield "induced_tuned", tuning.tune(survey, function, few, tuning.PAPER_WIDTH)
        return
    legs = for_learning(tracks)
    function = refine(survey, default, function, legs, rng)
    function = wear_trails(survey, function, legs)
    if function["trails"]:  # the classes under a trail had taken the credit for it
        function = refine(survey, default, function, legs, rng, effort=0.3)
    yield "refined", function
    # Bells follow each track's whims, so they stay only if they help with tracks that they were not made from.
    tuned = tuning.tune(survey, function, few)
    others = for_learning(tracks[len(few) :])[:_MOST_TUNING_TRACKS]
    yield "refined_tuned", tuned if others and _is_better(survey, tuned, function, others) else function


def _is_better(survey: Survey, new: Function, old: Function, tracks: Sequence[Leg]) -> bool:
    before, after = (metrics.errors(survey, function, tracks)["terrain_error"] for function in (old, new))
    return len(before) > 1 and (before - after).mean() > 2 * (before - after).std() / len(before) ** 0.5


def _shuffled(tracks: Sequence[Leg], rng: np.random.Generator) -> list[Leg]:
    return [tracks[place] for place in rng.permutation(len(tracks))]


def _affordable(tracks: list[Leg]) -> list[Leg]:
    count = int(np.searchsorted(np.cumsum([along(track)[-1] for track in tracks]), _MOST_CELLS)) + 1
    if count < len(tracks):
        progress.say(f"Using a random {count:,} of the {len(tracks):,} tracks")
    return tracks[:count]


def train(db: Database, name: str, selection: Selection, seed: int = 0, paper: bool = False) -> dict[str, Any]:
    with db.writer() as conn, Workers(db) as workers:
        area = find_area(conn, name)
        tracks = load_tracks(conn, area, selection)
        _note_weather(tracks)
        *_, (_, function) = stages(
            Survey(workers, area), functions.stored(conn, area, untrained=True), tracks, seed, paper
        )
        scores = {"tracks": len(tracks), "trail_cells": len(function["trails"]), "updates": len(function["updates"])}
        model = functions.publish(conn, area, function, {"seed": seed, "paper": paper, **selection.settings()}, scores)
    typical = dict(zip(functions.TERMS[2:], function["typical"], strict=True))
    return {
        "area": name,
        "model": model,
        **scores,
        "typical": typical,
        "classes": functions.class_costs(function, area),
    }


def _note_weather(tracks: Sequence[Leg]) -> None:
    if unknown := sum(np.isnan(track.conditions[1:]).all() for track in tracks):
        progress.say(f"{unknown:,} of {len(tracks):,} tracks have no weather; `prefdb import weather` adds it.")


def tune(db: Database, name: str, selection: Selection, width: float, seed: int = 0) -> dict[str, Any]:
    """Tune the published function, or the default one, and publish the result."""
    with db.writer() as conn, Workers(db) as workers:
        area = find_area(conn, name)
        tracks = _shuffled(load_tracks(conn, area, selection), np.random.default_rng(seed))[:_MOST_TUNING_TRACKS]
        _note_weather(tracks)
        survey, before = Survey(workers, area), functions.stored(conn, area)
        if not before["from_tracks"]:
            before = functions.with_medians(before, tracks)
        function = tuning.tune(survey, before, tracks, width, selection.region)
        scores = {"tracks": len(tracks), "updates": len(function["updates"]) - len(before["updates"])}
        model = functions.publish(conn, area, function, {"seed": seed, "width": width, **selection.settings()}, scores)
    return {"area": name, "model": model, **scores}


def supply(db: Database, name: str, path: Path) -> dict[str, Any]:
    """Publish a user's cost function. Its plain costs become the area's own, which training starts from."""
    with db.writer() as conn, conn.transaction():
        area = find_area(conn, name)
        function, costs = functions.read_function(path, area, functions.stored(conn, area, untrained=True))
        conn.cursor().executemany(
            "UPDATE terrain_class SET cost = %s WHERE area_id = %s AND code = %s",
            [(cost, area.id, code) for code, cost in costs.items()],
        )
        model = functions.publish(conn, area, function, {"supplied": path.name}, {})
        return {"area": name, "model": model, "classes": functions.class_costs(function, find_area(conn, name))}


def evaluate(db: Database, name: str, selection: Selection, seed: int = 0, truth: Path | None = None) -> dict[str, Any]:
    """Train on nine tenths of the tracks and score on the rest. Nothing is published."""
    with db.connect() as conn, Workers(db) as workers:
        area = find_area(conn, name)
        tracks, default = load_tracks(conn, area, selection), functions.stored(conn, area, untrained=True)
        if len(tracks) < 10:
            raise PrefdbError(
                f"Evaluation needs 10 tracks and {name!r} has {len(tracks)}. Add more with `prefdb terrain tracks`."
            )
        tracks = _shuffled(tracks, np.random.default_rng(seed))
        held_out = round(_HELD_OUT * len(tracks))
        test, training = _affordable(tracks[:held_out]), tracks[held_out:]
        default, survey = functions.with_medians(default, training), Survey(workers, area)
        scoring = functions.read_function(truth, area, default)[0] if truth else None
        found = {
            "straight": metrics.errors(survey, default, test, scoring, "straight"),
            "default": metrics.errors(survey, default, test, scoring),
        }
        if not len(found["default"]["distance_m"]):
            raise PrefdbError("No held-out track has ends that a route can join. Check which classes are impassable.")
        for paper in (True, False):
            for stage, function in stages(survey, default, training, seed, paper):
                found[stage] = metrics.errors(survey, function, test, scoring)
    return {
        "area": name,
        "training_tracks": len(training),
        "tracks": len(found["default"]["distance_m"]),
        "methods": {method: metrics.summarize(each) for method, each in found.items()},
    }
