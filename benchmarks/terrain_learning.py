"""How well terrain costs are learned. Writes docs/terrain.md."""

import json
import tempfile
from pathlib import Path

import numpy as np
import rasterio
import shapely
from scipy.sparse.csgraph import connected_components

from benchmarks.harness import command, run_parts
from benchmarks.pages import table, write
from benchmarks.terrain_speed import AREAS, TERRAIN
from prefdb.database import rows
from prefdb.readers.options import ReadOptions
from prefdb.terrain import functions, metrics, simulation, training
from prefdb.terrain.areas import find_area
from prefdb.terrain.importing import Sources, import_area
from prefdb.terrain.legs import Selection, load_tracks
from prefdb.terrain.survey import Survey
from prefdb.terrain.track_import import import_tracks
from prefdb.workers import Workers

HOOD = AREAS["Mt Hood"]
PAGE, AREA = "terrain.md", "benchmark"
SEED, FOLDS = 1, 5
METHODS = {
    "default": "Default costs",
    "induced": "Induction",
    "induced_tuned": "Induction and tuning",
    "refined": "Refined",
    "refined_tuned": "Refined and tuned",
}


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


def simulated(db, folder, sources, costs, count, habits):
    """The means on held-out tracks, with costs under the true function; then a model of all tracks."""
    tracks, weather = simulation.simulate(db, sources, costs, folder, count, habits, SEED)
    import_area(db, AREA, sources)
    command(db, "terrain", "tracks", AREA, tracks, "--weather", weather)
    truth = simulation.write_costs(folder, costs)
    scores = command(db, "terrain", "evaluate", AREA, "--seed", SEED, "--truth", truth).result
    seconds = command(db, "terrain", "train", AREA, "--seed", SEED).seconds
    rows = []
    for method, name in METHODS.items():
        mean = {measure: figures["mean"] for measure, figures in scores["methods"][method].items()}
        errors = (f"{mean[f'{error}_error']:.1%}" for error in ("terrain", "cost", "cost_per_distance"))
        rows.append([name, *errors, f"{mean['distance_m']:.0f} m"])
    header = ["Method", "Terrain error", "Cost error", "Cost per distance", "Distance apart"]
    note = f"These are means over {scores['tracks']:,} unseen tracks. Training on all tracks takes {seconds:.0f} s."
    return f"{table(header, rows)}\n\n{note}"


def hood(db, folder):
    write(PAGE, "hood", simulated(db, folder, HOOD, random_costs(SEED), 15_000, simulation.Habits()))


def noisy(db, folder):
    sources = Sources(*simulation.generate_terrain(folder, SEED))
    write(PAGE, "noisy", simulated(db, folder, sources, simulation.TRUE_COSTS, 1000, simulation.HUMAN))
    with db.connect() as conn:
        area = find_area(conn, AREA)
        learned = functions.stored(conn, area)
        default = functions.stored(conn, area, untrained=True)
    true = functions.read_function(simulation.write_costs(folder, simulation.TRUE_COSTS), area, default)[0]
    rows = []
    for rain in (0, 6):
        for name, function in (("True", true), ("Learned", learned)):
            classes = functions.class_costs(function | {"typical": [4.5, 10, rain]}, area)
            cost = {row["name"]: row["cost"] for row in classes if row["cost"]}
            names = sorted(cost)
            rows.append(
                [f"{name}, {rain} mm of rain", *(f"{cost[each] / cost['evergreen forest']:.2f}" for each in names)]
            )
    write(PAGE, "classes", table(["Cost, relative to forest", *names], rows))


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
        json.loads((TERRAIN / f"pyrenees/Pyrenees_{name}.geojson").read_text())["features"]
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


def ski(db, folder):
    """Real ski routes, cross-validated; routes that share a segment, even through others, share a fold."""
    ids, lines = zip(*ski_routes(), strict=True)
    groups, group = connected_components(np.array([[bool(one & other) for one in ids] for other in ids]))
    fold = np.random.default_rng(SEED).permutation(groups)[group] % FOLDS
    (folder / "ski.csv").write_text("trip_id,geom\n" + "".join(f'{n},"{line.wkt}"\n' for n, line in enumerate(lines)))
    import_area(db, AREA, Sources(elevation=TERRAIN / "pyrenees/N42E001.hgt.zip"))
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
            methods["learned"] = dict(training.stages(survey, default, rest, SEED, paper=False))["refined_tuned"]
            for name, function in methods.items():
                way = "straight" if name == "straight" else "planned"
                found.setdefault(name, []).extend(metrics.errors(survey, function, test, way=way)["distance_m"])
    names = ["The straight line", "Tobler's function", "Default costs", "Learned costs"]
    header, means = [f"{len(found['learned'])} routes", *names], (f"{np.mean(each):.0f} m" for each in found.values())
    write(PAGE, "ski", table(header, [["Mean distance from the real route", *means]]))


def in_folder(experiment):
    def run(db):
        with tempfile.TemporaryDirectory() as folder:
            experiment(db, Path(folder))

    return run


if __name__ == "__main__":
    run_parts(__doc__, {part.__name__: in_folder(part) for part in (hood, noisy, ski)})
