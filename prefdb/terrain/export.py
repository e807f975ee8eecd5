"""An area's cost surface, saved as a GeoTIFF."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.windows import Window, subdivide

from prefdb.database import Connection, Database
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
                tiff.write(read_surface(conn, name, conditions, [left, top, right, bottom]), 1, window=window)
        path.write_bytes(file.getbuffer())
    return {"file": str(path), "width": grid.width, "height": grid.height}


def read_surface(conn: Connection, name: str, conditions: Sequence[float | None], box: list[int]) -> NDArray[Any]:
    """`box` is the first column and row, and those past the last."""
    query, width, height = ("SELECT _terrain_surface(%s, %s, %s, %s, %s, %s::int[])", box[2] - box[0], box[3] - box[1])
    wkb = conn.execute(query, [name, *conditions, box], binary=True).fetchall()[0][0]
    return np.frombuffer(wkb[-4 * width * height :], "<f4").reshape(height, width)  # the pixels end the raster
