"""The cost of a metre in every cell, as a raster."""

import numpy as np

from prefdb_pl import db
from prefdb_pl.kernels.terrain_cost import EAST, FORM, KIND, LEVEL, NORTH
from prefdb_pl.terrain import costs, rasters
from prefdb_pl.terrain.grid import MARGIN
from prefdb_pl.terrain.routes import valid_conditions

MAX_CELLS = 50_000_000
MAX_SIDE = 65_535  # of a PostGIS raster


def surface(
    name: str,
    temperature: float | None,
    precipitation: float | None,
    speed: float | None,
    heading: float | None,
    box: list[int],
) -> bytes | None:
    """`box` is the first column and row, and those past the last."""
    if not valid_conditions(speed, temperature, precipitation) or not abs(heading or 0) < 1e6:
        db.fail("a condition or the heading is out of range", "Give finite numbers, and no negative speed or rain.")
    function = costs.published(name)
    table = function.by_slope(function.conditions((speed, temperature, precipitation)))
    left, top, right, bottom = (max(0, edge) for edge in box)
    cells = function.cells[MARGIN:-MARGIN, MARGIN:-MARGIN][top:bottom, left:right]
    if not cells.size:
        return None
    if cells[..., 0].size > MAX_CELLS or max(cells.shape) > MAX_SIDE:
        db.fail(
            f"a cost surface holds at most {MAX_CELLS:,} cells and {MAX_SIDE:,} a side",
            "Give bounds, or save it with `prefdb terrain surface`.",
            db.LIMIT_EXCEEDED,
        )
    east, north = (0, 0) if heading is None else (np.sin(np.radians(heading)), np.cos(np.radians(heading)))
    pixels = np.empty(cells.shape[:2], "<f4")
    for rows in db.chunks(len(cells), 64):
        part = cells[rows].astype(np.int16)
        slope = LEVEL + np.rint((part[..., EAST] - LEVEL) * east + (part[..., NORTH] - LEVEL) * north).astype(np.int16)
        cost = table[part[..., KIND], slope] * function.by_form[part[..., FORM]]
        pixels[rows] = np.where(np.isinf(cost), rasters.NO_VALUE, cost)
    return rasters.pack(pixels, function.area.transform, left, top, function.area.srid)
