"""An area's cost surface, saved as a GeoTIFF."""

from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.windows import Window, subdivide

from prefdb.database import Database
from prefdb.terrain.areas import find_area
from prefdb.terrain.grid import NO_VALUE, Grid


def save_surface(db: Database, name: str, path: Path, *conditions: float | None) -> dict[str, Any]:
    """The conditions are the temperature, precipitation, speed and heading."""
    with db.connect() as conn, conn.transaction(), rasterio.MemoryFile() as file:
        conn.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")  # one model for all the windows
        grid = Grid.stored(find_area(conn, name))
        layout = {"crs": grid.crs, "transform": grid.transform, "width": grid.width, "height": grid.height}
        with file.open(
            "GTiff", **layout, count=1, dtype="float32", nodata=NO_VALUE, tiled=True, compress="deflate"
        ) as tiff:
            for window in subdivide(Window(0, 0, grid.width, grid.height), 2048, 2048):
                (top, bottom), (left, right) = window.toranges()
                arguments = name, *conditions, [left, top, right, bottom]
                wkb = conn.execute(
                    "SELECT _terrain_surface(%s, %s, %s, %s, %s, %s::int[])", arguments, binary=True
                ).fetchall()[0][0]
                pixels = np.frombuffer(wkb[-4 * window.width * window.height :], "<f4")  # they end the raster
                tiff.write(pixels.reshape(window.height, window.width), 1, window=window)
        path.write_bytes(file.getbuffer())
    return {"file": str(path), "width": grid.width, "height": grid.height}
