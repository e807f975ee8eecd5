"""terrain_route through SQL beside scikit-image, on the same cost surface. Writes docs/terrain.md."""

import multiprocessing
import re
import tempfile
from pathlib import Path

import numpy as np
import rasterio
from scipy.ndimage import label
from skimage.graph import MCP_Geometric, route_through_array

from benchmarks.harness import DATA, run_parts
from benchmarks.measures import duration, timed
from benchmarks.pages import table, write
from prefdb.database import value
from prefdb.terrain.export import save_surface
from prefdb.terrain.grid import Grid
from prefdb.terrain.importing import Sources, import_area

TERRAIN = DATA / "terrain"
AREAS = {
    "Mt Hood": Sources(
        TERRAIN / "mt_hood/lf_fbfm40_220_mt_hood_utm.tif", TERRAIN / "mt_hood/lf_elev_220_mt_hood_utm.tif"
    ),
    "Rhode Island": Sources(TERRAIN / "rhode_island/nlcd.tif"),
}
PAIRS = 9


def peak_mb(process="self"):
    """Resident, shared libraries and mapped files included. Linux only."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1]) / 1024


def peer_peak_mb(path, ends):
    route_through_array(np.load(path), *ends)
    return peak_mb()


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
    return pairs | {"Corner to corner": [(cells[along.argmin()], cells[along.argmax()]) for along in diagonals]}


def measure(db, name, title, folder):
    """A row of times for each length of route, and a row of peak memory."""
    save_surface(db, name, folder / "cost.tif", None, None, None, None)
    with rasterio.open(folder / "cost.tif") as raster:
        costs, grid = raster.read(1).astype(float), Grid.of(raster)  # negative is impassable to both
    pairs, reused, rows = choose_pairs(costs, grid.cell_m()), MCP_Geometric(costs), []

    def through_reused(start, end):
        reused.find_costs([start], [end])
        reused.traceback(end)

    with db.connect() as conn:

        def through_sql(*ends):
            points = np.ravel(grid.lonlat_of(*(np.array(ends).T[::-1] + 0.5)), "F").tolist()
            assert value(conn, "SELECT terrain_route(%s, ST_Point(%s, %s), ST_Point(%s, %s))", name, *points)

        through_sql(*pairs["1.5 km"][0])
        for reach, found in pairs.items():
            ours, *theirs = (
                np.median(timed(lambda ends, route=route: route(*ends), found)[0])
                for route in (through_sql, lambda *ends: route_through_array(costs, *ends), through_reused)
            )
            rows.append(
                [title, reach, duration([ours]), *(f"{duration([each])} ({each / ours:.1f}x)" for each in theirs)]
            )
        our_mb = peak_mb(conn.info.backend_pid)
    np.save(folder / "cost.npy", costs)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        peer_mb = pool.apply(peer_peak_mb, (folder / "cost.npy", pairs["Corner to corner"][0]))
    return [*rows, [title, "Peak memory", f"{our_mb:.0f} MB", f"{peer_mb:,.0f} MB ({peer_mb / our_mb:.1f}x)", ""]]


def speed(db):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, sources in AREAS.items():
            import_area(db, name, sources)
            rows += measure(db, name, name, Path(folder))
        with db.connect() as conn:  # water walls off a quarter of Rhode Island, which shortens every search
            conn.execute("UPDATE terrain_class SET cost = 10 WHERE cost IS NULL")
        rows += measure(db, "Rhode Island", "The same, water passable", Path(folder))[-2:]
    header = ["Area", "Route", "prefdb", "`route_through_array`", "A reused `MCP_Geometric`"]
    write("terrain.md", "speed", table(header, rows))


if __name__ == "__main__":
    run_parts(__doc__, {"speed": speed})
