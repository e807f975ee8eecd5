"""terrain_route through SQL beside scikit-image, on the same cost surface: python -m benchmarks.terrain_speed"""

import multiprocessing
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rasterio
from scipy.ndimage import label
from skimage.graph import MCP_Geometric, route_through_array

from prefdb.commands.common import show
from prefdb.database import Database, value
from prefdb.server.home import Home
from prefdb.terrain.areas import drop_area
from prefdb.terrain.export import save_surface
from prefdb.terrain.grid import Grid
from prefdb.terrain.importing import Sources, import_area

DATA = Path(__file__).parents[2] / "shared" / "data" / "terrain"
AREAS = {
    "Mt Hood": Sources(DATA / "mt_hood/lf_fbfm40_220_mt_hood_utm.tif", DATA / "mt_hood/lf_elev_220_mt_hood_utm.tif"),
    "Rhode Island": Sources(DATA / "rhode_island/nlcd.tif"),
}
PAIRS = 9


def peak_mb(process="self"):
    """Resident, shared libraries and mapped files included. Linux only."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1]) / 1024


def peer_peak_mb(path, ends):
    route_through_array(np.load(path), *ends)
    return peak_mb()


def median_ms(route, pairs):
    times = []
    for ends in pairs:
        start = time.perf_counter()
        route(*ends)
        times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times))


def choose_pairs(costs, cell_m):
    """Rows and columns on the largest stretch of passable ground."""
    stretches = label(costs > 0)[0]
    ground = stretches == np.bincount(stretches[stretches > 0]).argmax()
    cells, rng, pairs = np.argwhere(ground), np.random.default_rng(0), {"1.5 km": [], "10 km": []}
    for name, found in pairs.items():
        while len(found) < PAIRS:
            start, angle = rng.choice(cells), rng.uniform(0, 2 * np.pi)
            end = (start + 1000 * float(name[:-3]) / cell_m * np.array([np.sin(angle), np.cos(angle)])).astype(int)
            if ((end >= 0) & (end < ground.shape)).all() and ground[tuple(end)]:
                found.append((start, end))
    diagonals = [cells @ way for way in ((1, 1), (1, -1))]
    return pairs | {"corners": [(cells[along.argmin()], cells[along.argmax()]) for along in diagonals]}


def measure(db, name, folder):
    save_surface(db, name, folder / "cost.tif", None, None, None, None)
    with rasterio.open(folder / "cost.tif") as raster:
        costs, grid = raster.read(1).astype(float), Grid.of(raster)  # negative is impassable to both
    pairs, reused, table = choose_pairs(costs, grid.cell_m()), MCP_Geometric(costs), {}

    def through_reused(start, end):
        reused.find_costs([start], [end])
        reused.traceback(end)

    with db.connect() as conn:

        def through_sql(*ends):
            points = np.ravel(grid.lonlat_of(*(np.array(ends).T[::-1] + 0.5)), "F").tolist()
            assert value(conn, "SELECT terrain_route(%s, ST_Point(%s, %s), ST_Point(%s, %s))", name, *points)

        first_ms = median_ms(through_sql, pairs["1.5 km"][:1])
        for reach, found in pairs.items():
            ours, fresh, kept = (
                median_ms(route, found)
                for route in (through_sql, lambda *ends: route_through_array(costs, *ends), through_reused)
            )
            table[reach] = {"prefdb_ms": ours, "route_through_array_ms": fresh, "ratio": fresh / ours,
                            "reused_mcp_ms": kept, "reused_ratio": kept / ours, "prefdb_peak_mb": peak_mb(conn.info.backend_pid)}  # fmt: skip
    np.save(folder / "cost.npy", costs)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        peer_mb = pool.apply(peer_peak_mb, (folder / "cost.npy", pairs["corners"][0]))
    return {"area": name, "times": table, "first_call_ms": first_ms, "scikit-image_peak_mb": peer_mb}


def main():
    if not DATA.is_dir():
        sys.exit("Skipped, as ../shared/data is absent")
    db = Database.embedded(Home(), "benchmark_terrain")
    for name, sources in AREAS.items():
        import_area(db, name, sources)
        with tempfile.TemporaryDirectory() as folder:
            show(measure(db, name, Path(folder)))
            if not sources.elevation:  # water walls off a quarter of Rhode Island, which shortens every search
                with db.connect() as conn:
                    conn.execute("UPDATE terrain_class SET cost = 10 WHERE cost IS NULL")
                show(measure(db, name, Path(folder)) | {"area": f"{name}, water passable"})
        with db.writer() as conn:
            drop_area(conn, name)


if __name__ == "__main__":
    main()
