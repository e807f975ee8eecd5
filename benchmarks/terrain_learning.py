"""How well terrain costs are learned: python -m benchmarks.terrain_learning [hood] [noisy] [ski] [--seed N]"""

import json
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import rasterio
import shapely
from scipy.sparse.csgraph import connected_components

from benchmarks.terrain_speed import AREAS, DATA
from prefdb.commands.common import show
from prefdb.database import Database, rows
from prefdb.readers.options import ReadOptions
from prefdb.server.home import Home
from prefdb.terrain import functions, metrics, simulation, training
from prefdb.terrain.areas import drop_area, find_area
from prefdb.terrain.importing import Sources, import_area
from prefdb.terrain.legs import Selection, load_tracks
from prefdb.terrain.survey import Survey
from prefdb.terrain.track_import import import_tracks
from prefdb.workers import Workers

HOOD = AREAS["Mt Hood"]
AREA = "benchmark"
FOLDS = 5


def random_costs(seed):
    """Classes from 1 to 8, each with its own slope and weather terms, and a slope curve unlike the default."""
    rng = np.random.default_rng(seed)
    with rasterio.open(HOOD.classes) as raster:
        codes = np.setdiff1d(raster.read(1, masked=True).compressed(), [98])
    spreads = {"slope": 0.5, "temperature_c": 0.012, "precipitation_mm": 0.06, "temperature_c*precipitation_mm": 0.001}
    return {
        "classes": {
            str(code): {"cost": cost} | {term: rng.normal(0, spread) for term, spread in spreads.items()}
            for code, cost in zip(codes, rng.permutation(np.geomspace(1, 8, len(codes))), strict=True)
        },
        "slope": {"-1": 9, "-0.35": 1.6, "-0.1": 0.9, "0": 1, "0.15": 1.3, "0.4": 3, "1": 20},
    }


def means(methods):
    return {method: {name: each["mean"] for name, each in scores.items()} for method, scores in methods.items()}


def simulated(db, folder, sources, costs, count, habits, seed):
    tracks, weather = simulation.simulate(db, sources, costs, folder, count, habits, seed)
    import_area(db, AREA, sources)
    import_tracks(db, AREA, [tracks], ReadOptions(), weather)
    scores = training.evaluate(db, AREA, Selection(), seed, simulation.write_costs(folder, costs))
    start = time.perf_counter()
    training.train(db, AREA, Selection(), seed)
    return {"held_out": scores["tracks"], "means": means(scores["methods"]), "training_s": time.perf_counter() - start}


def hood(db, folder, seed):
    """15,000 cost-optimal routes on Mt Hood."""
    return simulated(db, folder, HOOD, random_costs(seed), 15_000, simulation.Habits(), seed)


def noisy(db, folder, seed):
    """1,000 tracks with offsets, loops and wandering on generated terrain."""
    sources = Sources(*simulation.generate_terrain(folder, seed))
    result = simulated(db, folder, sources, simulation.TRUE_COSTS, 1000, simulation.HUMAN, seed)
    with db.connect() as conn:
        area = find_area(conn, AREA)
        function = functions.stored(conn, area)
    costs = {}
    for rain in (0, 6):
        table = functions.class_costs(function | {"typical": [4.5, 10, rain]}, area)
        level = {row["name"]: row["cost"] for row in table if row["cost"]}
        costs[f"{rain} mm"] = {name: 1.7 * cost / level["evergreen forest"] for name, cost in level.items()}
    return result | {"costs_with_forest_at_its_true_1.7": costs}


def chained(segments):
    """A route lists its segments in order, but each may be drawn either way."""
    line = segments[0]
    for number, segment in enumerate(segments[1:]):
        ways = [(one, other) for one in (line, line[::-1])[: 1 if number else 2] for other in (segment, segment[::-1])]
        line = np.vstack(min(ways, key=lambda way: np.hypot(*(way[0][-1] - way[1][0]))))
    return line


def ski_routes():
    """The routes that lie wholly on the tile, each with its segments' ids and its line from the start."""
    segments, routes = (
        json.loads((DATA / f"pyrenees/Pyrenees_{name}.geojson").read_text())["features"]
        for name in ("Segments", "Compositions")
    )
    lines = {str(each["properties"]["id"]): np.array(each["geometry"]["coordinates"])[:, :2] for each in segments}
    for route in routes:
        ids = route["properties"]["segments"].split(",")
        if set(ids) <= lines.keys():
            line = chained([lines[segment] for segment in ids])
            lon, lat = map(np.array, rasterio.warp.transform("EPSG:2154", "EPSG:4326", *line.T))
            if ((lon > 1) & (lon < 2) & (lat > 42) & (lat < 43)).all():
                yield set(ids), shapely.linestrings(lon, lat)


def ski(db, folder, seed):
    """Real ski routes, cross-validated; routes that share a segment, even through others, share a fold."""
    ids, lines = zip(*ski_routes(), strict=True)
    groups, group = connected_components(np.array([[bool(one & other) for one in ids] for other in ids]))
    fold = np.random.default_rng(seed).permutation(groups)[group] % FOLDS
    (folder / "ski.csv").write_text("trip_id,geom\n" + "".join(f'{n},"{line.wkt}"\n' for n, line in enumerate(lines)))
    import_area(db, AREA, Sources(elevation=DATA / "pyrenees/N42E001.hgt.zip"))
    import_tracks(db, AREA, [folder / "ski.csv"], ReadOptions())
    found = {}
    with db.connect() as conn, Workers(db) as workers:
        area = find_area(conn, AREA)
        stored = rows(conn, "SELECT id, external_id::int AS route FROM terrain_track WHERE area_id = %s", area.id)
        fold_of = {row["id"]: fold[row["route"]] for row in stored}
        survey, tracks, default = (
            Survey(workers, area),
            load_tracks(conn, area, Selection()),
            functions.stored(conn, area),
        )
        for held_out in range(FOLDS):
            test, rest = (
                [track for track in tracks if (fold_of[track.track] == held_out) == side] for side in (True, False)
            )
            methods = {"straight": default, "tobler": default | {"steepness": [0] * 8}, "default": default}
            methods["learned"] = dict(training.stages(survey, default, rest, seed, paper=False))["refined_tuned"]
            for name, function in methods.items():
                way = "straight" if name == "straight" else "planned"
                found.setdefault(name, []).extend(metrics.errors(survey, function, test, way=way)["distance_m"])
    scores = metrics.summarize({name: np.array(each) for name, each in found.items()})
    for name in found:
        scores[name]["learned_is_closer"] = float(np.mean(np.less(found["learned"], found[name])))
    return {"routes": len(found["learned"]), "groups": groups, "distance_m": scores}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(["hood", "noisy", "ski"]))
@click.option("--seed", default=0)
def main(names, seed):
    db = Database.embedded(Home(), "benchmark_terrain")
    for experiment in (hood, noisy, ski):
        if names and experiment.__name__ not in names:
            continue
        if experiment is not noisy and not DATA.is_dir():
            print(f"{experiment.__name__}: skipped, as ../shared/data is absent")
            continue
        with tempfile.TemporaryDirectory() as folder:
            try:
                show({"experiment": experiment.__doc__, **experiment(db, Path(folder), seed)})
            finally:
                with db.writer() as conn:
                    drop_area(conn, AREA)


if __name__ == "__main__":
    main()
