"""Generated terrain, and the tracks of people whose costs are known."""

import json
import uuid
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import rasterio
import shapely
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from prefdb.database import Connection, Database
from prefdb.errors import PrefdbError
from prefdb.terrain.areas import drop_area, find_area
from prefdb.terrain.grid import Grid
from prefdb.terrain.importing import Sources, import_area
from prefdb.terrain.training import supply
from prefdb.workers import Workers

# NLCD classes, in an order unlike that of their default costs. Meadow is best when dry and poor in rain.
TRUE_COSTS = {
    "classes": {
        "grassland/herbaceous": {"cost": 1.0, "precipitation_mm": 0.25},
        "evergreen forest": 1.7,
        "shrub/scrub": 3.0,
        "barren land": 5.0,
    }
}
_REACH_M = 1500
_FIRST_DAY = pd.Timestamp("2001-01-01", tz="UTC")


class Habits(NamedTuple):
    """How far tracks are from optimal."""

    offset_m: float = 0  # of a whole track, and a third as much again for each fix
    wandering_m: float = 0  # a slow drift to either side
    loops: float = 0  # the share of tracks that come back by another way
    detours: float = 0  # the share that go out of their way to see something


HUMAN = Habits(offset_m=10, wandering_m=10, loops=0.2, detours=0.3)


def generate_terrain(folder: Path, seed: int = 0, size: int = 160) -> tuple[Path, Path]:
    """Write rasters of land cover and of elevation: hills and lakes on 25 m cells, in the South Atlantic."""
    rng = np.random.default_rng(seed)

    def field(smoothness: float) -> NDArray[Any]:
        values = gaussian_filter(rng.normal(size=(size, size)), smoothness)
        return (values - values.mean()) / values.std()

    heights = 600 + 35 * field(14) + 4 * field(4)
    classes = np.array([71, 42, 52, 31])[np.argmax([field(4) + bias for bias in (0.4, 0.4, 0, -0.2)], axis=0)]
    classes[heights < np.percentile(heights, 3)] = 11
    place = {"crs": "EPSG:32728", "transform": rasterio.Affine(25, 0, 500_000, 0, -25, 5_500_000)}
    paths = folder / "cover.tif", folder / "elevation.tif"
    for path, values in zip(paths, (classes.astype("uint8"), heights.astype("float32")), strict=True):
        with rasterio.open(path, "w", "GTiff", size, size, 1, dtype=values.dtype, **place) as raster:
            raster.write(values, 1)
    return paths


def write_costs(folder: Path, costs: dict[str, Any]) -> Path:
    path = folder / "costs.json"
    path.write_text(json.dumps(costs))
    return path


def simulate(
    db: Database,
    sources: Sources,
    costs: dict[str, Any],
    folder: Path,
    count: int,
    habits: Habits = HUMAN,
    seed: int = 0,
) -> tuple[Path, Path]:
    """Write the tracks of people with those costs, each on a day of its own, and those days' weather.

    They are planned in an area of their own, which is dropped, so nothing that learns can see the costs.
    """
    name = f"simulation {uuid.uuid4()}"
    import_area(db, name, sources)
    try:
        supply(db, name, write_costs(folder, costs))
        return _write_tracks(db, name, folder, count, habits, seed)
    finally:
        with db.writer() as conn:
            drop_area(conn, name)


def _write_tracks(db: Database, name: str, folder: Path, count: int, habits: Habits, seed: int) -> tuple[Path, Path]:
    rng = np.random.default_rng(seed)
    with db.connect() as conn:
        grid = Grid.stored(find_area(conn, name))
    cell_m = grid.cell_m()
    weather = pd.DataFrame(
        {
            "time": _FIRST_DAY + pd.to_timedelta(np.arange(count), "D"),
            "temperature_c": rng.uniform(-10, 30, count).round(1),
            "precipitation_mm": (rng.uniform(0, 8, count) * (rng.random(count) < 0.5)).round(1),
        }
    )
    speeds = rng.uniform(3, 6, count)

    def plan(conn: Connection, day: int) -> NDArray[Any]:
        dice = np.random.default_rng([seed, day])
        for _ in range(100):
            points = shapely.to_wkb(
                shapely.points(*grid.lonlat_of(*_stops(dice, grid, _REACH_M / cell_m, habits).T)), hex=True
            )
            query = """SELECT ST_AsBinary(geom) FROM terrain_route_summary(%s, %s::geometry, %s::geometry, %s, %s, %s,
                                                                           via => %s::text[]::geometry[])"""
            conditions = *weather.iloc[day, 1:], speeds[day]
            if wkb := conn.execute(query, [name, points[0], points[-1], *conditions, list(points[1:-1])]).fetchall()[0][
                0
            ]:
                return np.column_stack(grid.cells_of(*shapely.get_coordinates(shapely.from_wkb(wkb)).T)) * cell_m
        raise PrefdbError(f"{name!r} has too little passable ground to simulate tracks on.")

    tracks = []
    with Workers(db) as workers:
        for day, route in enumerate(workers.map(plan, range(count))):
            fixes, metres = _walked(route, habits, rng)
            lon, lat = grid.lonlat_of(*fixes.T / cell_m)
            time = (_FIRST_DAY.timestamp() + 86400 * day + 36000 + 3.6 * metres / speeds[day]).round(1)
            tracks.append(np.column_stack([np.full(len(lon), day), time, lon, lat]))
    paths = folder / "tracks.csv", folder / "weather.csv"
    pd.DataFrame(np.vstack(tracks), columns=["trip_id", "time", "lon", "lat"]).astype({"trip_id": int}).to_csv(
        paths[0], index=False
    )
    weather.to_csv(paths[1], index=False)
    return paths


def _stops(rng: np.random.Generator, grid: Grid, reach: float, habits: Habits) -> NDArray[Any]:
    """Columns and rows. The far end is anywhere within reach, but not at the start."""
    start = complex(*rng.uniform(0, (grid.width, grid.height)))
    out = reach * np.sqrt(rng.uniform(0.02, 1)) * np.exp(2j * np.pi * rng.random())
    kind = rng.random()
    shares: list[complex] = [0, 1]
    if kind < habits.loops:
        shares = [0, 0.6, 0.3 + 0.5j, 0]
    elif kind < habits.loops + habits.detours:
        shares = [0, complex(rng.uniform(0.2, 0.8), rng.normal(0, 0.3)), 1]
    stops = start + out * np.array(shares)
    return np.column_stack([stops.real, stops.imag])


def _walked(route: NDArray[Any], habits: Habits, rng: np.random.Generator) -> tuple[NDArray[Any], NDArray[Any]]:
    """Fixes in metres, and how far along the route each is."""
    fixes = shapely.get_coordinates(shapely.segmentize(shapely.linestrings(route), 25)) if any(habits) else route
    metres = np.r_[0, np.hypot(*np.diff(fixes, axis=0).T).cumsum()]
    drift = gaussian_filter(rng.normal(0, habits.wandering_m, fixes.shape), (4, 0)) * np.sqrt(8 * np.sqrt(np.pi))
    return fixes + rng.normal(0, habits.offset_m, 2) + rng.normal(0, habits.offset_m / 3, fixes.shape) + drift, metres
