"""Small areas made from arrays, and routes on them in columns and rows."""

import numpy as np
import rasterio
import shapely

from prefdb.database import rows
from prefdb.terrain.grid import Grid
from tests.conftest import run

GRASS, FOREST, SHRUB, WATER = 71, 42, 52, 11
UTM = ("EPSG:32632", rasterio.Affine(30, 0, 500_000, 0, -30, 5_200_000))


def write_raster(path, values, place=UTM, nodata=None):
    height, width = values.shape
    with rasterio.open(path, "w", "GTiff", width, height, 1, *place, dtype=values.dtype, nodata=nodata) as raster:
        raster.write(values, 1)
    return path


class Drawn:
    def __init__(self, db, folder, classes=None, heights=None, place=UTM, options=()):
        self.db, self.folder, self.name = db, folder, folder.name
        files = []
        for option, values, dtype in (("classes", classes, "int16"), ("elevation", heights, "float32")):
            if values is not None:
                files += [f"--{option}", write_raster(folder / f"{option}.tif", values.astype(dtype), place)]
                self.grid = Grid(rasterio.CRS.from_user_input(place[0]), place[1], *values.shape[::-1])
        self.imported = self.run("import", *files, *options)

    def run(self, command, *args):
        return run(self.db, "terrain", command, self.name, *args)

    def shape(self, geometry):
        """In longitude and latitude, as PostGIS reads it."""
        return shapely.transform(geometry, self.grid.lonlat_of, interleaved=False).wkb_hex

    def rows(self, conn, function, origin, destination, **named):
        """Ends are cells, taken at their centres. A route comes back as `line`, on the grid."""
        ends = [self.shape(shapely.Point(np.add(end, 0.5))) for end in (origin, destination)]
        if "via" in named:
            named["via"] = "{" + ":".join(self.shape(shapely.Point(np.add(cell, 0.5))) for cell in named["via"]) + "}"
        if "avoid" in named:
            named["avoid"] = self.shape(named["avoid"])
        arguments = "".join(f", {name} => %s" for name in named)
        found = rows(conn, f"SELECT * FROM {function}(%s, %s, %s{arguments})", self.name, *ends, *named.values())
        for row in found:
            if row.get("geom"):
                row["line"] = shapely.transform(shapely.from_wkb(row["geom"]), self.grid.cells_of, interleaved=False)
        return found

    def route(self, conn, origin, destination, **named):
        (row,) = self.rows(conn, "terrain_route_summary", origin, destination, **named)
        return row

    def write_tracks(self, lines, day="2024-06-01"):
        """One walk at 4 km/h along each line of columns and rows, an hour after the one before."""
        text = ["trip_id,time,lon,lat"]
        for number, line in enumerate(lines):
            points = shapely.get_coordinates(shapely.segmentize(shapely.LineString(line), 1))
            metres = 30 * np.r_[0, np.hypot(*np.diff(points, axis=0).T).cumsum()]
            times = np.datetime64(day, "s").astype(int) + 3600 * number + 0.9 * metres
            text += [
                f"{number},{time:.0f},{lon},{lat}"
                for time, lon, lat in zip(times, *self.grid.lonlat_of(*points.T), strict=True)
            ]
        path = self.folder / f"{day}.csv"
        path.write_text("\n".join(text))
        return path
