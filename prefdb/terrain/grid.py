"""The grid of an area, and rasters read onto it.

A raster of classes keeps its own grid: resampling could break a river that is one cell wide.
"""

import contextlib
import functools
import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyproj
import rasterio
import rasterio.shutil
from numpy.typing import NDArray
from rasterio import Affine, warp
from rasterio.enums import Resampling
from rasterio.fill import fillnodata
from rasterio.vrt import WarpedVRT
from scipy.ndimage import binary_fill_holes

from prefdb.errors import PrefdbError
from prefdb.terrain.areas import Area

Bounds = tuple[float, float, float, float]  # west, south, east, north
MAX_CELLS = 150_000_000
NO_CLASS = -(2**31) + 1
NO_VALUE = -9999.0
_ROOMY_CELLS = 25_000_000  # a grid is made finer unasked only up to this size
_HEIGHTS_M = (-500, 9000)  # anything else is a void that the file did not declare


@dataclass(frozen=True)
class Grid:
    crs: Any
    transform: Affine
    width: int
    height: int

    @classmethod
    def of(cls, raster: Any) -> "Grid":
        turn = -360 if raster.crs.is_geographic and raster.bounds.left >= 180 else 0  # some count east to 360
        return cls(raster.crs, Affine.translation(turn, 0) @ raster.transform, raster.width, raster.height)

    @classmethod
    def stored(cls, area: Area) -> "Grid":
        return cls(rasterio.CRS.from_wkt(area.crs), Affine(*area.transform), area.width, area.height)

    @classmethod
    def around(cls, bounds: Bounds, cell_m: float) -> "Grid":
        """In the UTM zone of the centre."""
        zone = int((bounds[0] + bounds[2]) / 2 + 180) // 6 % 60 + 1
        crs = rasterio.CRS.from_epsg((32600 if bounds[1] + bounds[3] >= 0 else 32700) + zone)
        left, bottom, right, top = warp.transform_bounds("EPSG:4326", crs, *bounds)
        width, height = (math.ceil(side / cell_m) + 4 for side in (right - left, top - bottom))
        return cls(crs, Affine(cell_m, 0, left - 2 * cell_m, 0, -cell_m, top + 2 * cell_m), width, height)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @functools.cached_property
    def _from_lonlat(self) -> pyproj.Transformer:
        return pyproj.Transformer.from_crs(4326, self.crs.to_wkt(), always_xy=True)

    def bounds(self) -> Bounds:
        x, y = self.transform @ (np.array([0, 0, 1, 1]) * self.width, np.array([0, 1, 0, 1]) * self.height)
        return warp.transform_bounds(self.crs, "EPSG:4326", x.min(), y.min(), x.max(), y.max())

    def cells_of(self, lon: Any, lat: Any) -> tuple[Any, Any]:
        return ~self.transform @ self._from_lonlat.transform(lon, lat)

    def lonlat_of(self, column: Any, row: Any) -> tuple[Any, Any]:
        x, y = self.transform @ (column, row)
        return self._from_lonlat.transform(x, y, direction="INVERSE")

    def cell_m(self) -> float:
        """The side of a square as large as the middle cell."""
        lon, lat = self.lonlat_of(self.width / 2 + np.array([0, 1, 1, 0]), self.height / 2 + np.array([0, 0, 1, 1]))
        return abs(pyproj.Geod(ellps="WGS84").polygon_area_perimeter(lon, lat)[0]) ** 0.5

    def within(self, bounds: Bounds, what: str) -> "Grid":
        west, south, east, north = bounds
        own = self.bounds()
        if own[0] < own[2] and west < east:  # a projection may fail far from its own ground
            west, south = max(west, own[0]), max(south, own[1])
            east, north = min(east, own[2]), min(north, own[3])
        if south < north and (west < east or bounds[0] > bounds[2]):
            sides = np.mgrid[west : east + 360 * (east < west) : 33j, south:north:33j].reshape(2, -1)
            cells = np.array(self.cells_of(*sides)).round(6)
            left, top = np.floor(cells.min(axis=1)).clip(min=0)
            right, bottom = np.ceil(cells.max(axis=1)).clip(max=(self.width, self.height))
            if right - left > 1 and bottom - top > 1:
                return Grid(
                    self.crs, self.transform @ Affine.translation(left, top), int(right - left), int(bottom - top)
                )
        raise PrefdbError(f"The raster, at {_place(own)}, does not overlap {what}, at {_place(bounds)}. Check both.")

    def scaled(self, factor: float) -> "Grid":
        """With that many cells along the side of each present one."""
        width, height = (max(2, round(side * factor)) for side in (self.width, self.height))
        return Grid(self.crs, self.transform @ Affine.scale(self.width / width, self.height / height), width, height)

    def towards(self, cell_m: float) -> "Grid":
        """Each cell cut into whole ones of about that size, as far as that stays small."""
        room = int((_ROOMY_CELLS / self.width / self.height) ** 0.5)
        return self.scaled(max(1, min(round(self.cell_m() / cell_m), room)))

    def check_size(self) -> None:
        if min(self.shape) < 2 or (self.width + 4) * (self.height + 4) > MAX_CELLS:
            raise PrefdbError(
                f"The area has {self.width:,} x {self.height:,} cells; it may have from 2 x 2 to {MAX_CELLS:,} in all. "
                "Crop it with --bounds WEST,SOUTH,EAST,NORTH, or change --cell-size."
            )


def _place(bounds: Bounds) -> str:
    return ",".join(f"{edge:.4f}" for edge in bounds)


@contextlib.contextmanager
def open_raster(path: Path) -> Iterator[Any]:
    try:
        with warnings.catch_warnings(action="ignore"), rasterio.open(path) as raster:
            if not raster.count or not raster.crs or raster.transform.is_identity:
                raise PrefdbError(
                    f"{path} has no band with a place on the globe. Give it one, as with `gdal_translate -a_srs`."
                )
            yield raster
    except (rasterio.errors.RasterioError, rasterio.errors.CRSError, pyproj.exceptions.ProjError) as error:
        raise PrefdbError(f"{path} cannot be read as a raster ({error.__cause__ or error}). Try a GeoTIFF.") from error


def _read(raster: Any, grid: Grid, resampling: Resampling) -> NDArray[np.float32]:
    """The first band on the grid, NaN where it has no data."""
    place = {"crs": grid.crs, "transform": grid.transform, "width": grid.width, "height": grid.height}
    place["src_transform"] = Grid.of(raster).transform
    with WarpedVRT(raster, **place, resampling=resampling, dtype="float32", nodata=np.nan, tolerance=0.001) as warped:
        return warped.read(1)


def read_classes(path: Path, grid: Grid) -> NDArray[np.int32]:
    with open_raster(path) as raster:
        if rasterio.enums.ColorInterp.green in raster.colorinterp:
            raise PrefdbError(f"{path} is a colour picture. Give the raster of class codes that it was drawn from.")
        coarser = grid.cell_m() > 1.5 * Grid.of(raster).cell_m()
        values = _read(raster, grid, Resampling.mode if coarser else Resampling.nearest)
    known = np.abs(values) < 2**24
    if (known & (values != np.rint(values))).any():
        raise PrefdbError(f"{path} holds fractions, not class codes. If it is elevation, give it as --elevation.")
    classes = np.where(known, values, 0).astype(np.int32)
    classes[~known] = NO_CLASS
    return classes


def category_names(path: Path) -> dict[int, str]:
    """The names that the file itself gives its classes. Rasterio shows them only in a VRT."""
    with open_raster(path) as raster, rasterio.MemoryFile(ext="vrt") as vrt:
        rasterio.shutil.copy(raster, vrt.name, driver="VRT")
        names = ElementTree.fromstring(vrt.read()).findall("VRTRasterBand[@band='1']/CategoryNames/Category")
    return {code: name.text for code, name in enumerate(names) if name.text}


def read_elevation(
    path: Path, grid: Grid, land: NDArray[np.bool_] | None, unit: str | None
) -> tuple[NDArray[np.float32], int]:
    """Metres, and how many void cells were filled: those that have data all round them, or are known `land`."""
    with open_raster(path) as raster:
        feet = (unit or raster.units[0] or "m").lower().startswith(("f", "us"))
        scale, offset = (part[0] * (0.3048 if feet else 1) for part in (raster.scales, raster.offsets))
        own = Grid.of(raster)
        # Voids are found on the file's own cells, before resampling can blend them into their neighbours.
        part = own if own == grid else own.within(_widened(grid.bounds(), 3 * own.cell_m()), "the area")
        if part.width * part.height > MAX_CELLS:
            part = part.scaled(part.cell_m() / grid.cell_m())
        heights = _read(raster, part, Resampling.nearest) * np.float32(scale) + np.float32(offset)
    known = (heights > _HEIGHTS_M[0]) & (heights < _HEIGHTS_M[1])
    if not known.any():
        raise PrefdbError(f"{path} holds no elevations in the area. If it is in feet, give --elevation-unit ft.")
    heights[~known] = np.nan
    voids = ~known
    if voids.any():
        near_land = land is not None and _warped(land.astype(np.float32), grid, part, Resampling.max) > 0
        voids &= binary_fill_holes(known) | near_land
    if voids.any():
        heights = np.where(voids, fillnodata(heights.copy(), known, max_search_distance=500), heights)
    return _warped(heights, part, grid, Resampling.bilinear), int((voids & ~np.isnan(heights)).sum())


def _widened(bounds: Bounds, metres: float) -> Bounds:
    degrees = metres / 30_000  # enough up to 74 degrees north
    return bounds[0] - degrees, bounds[1] - degrees, bounds[2] + degrees, bounds[3] + degrees


def _warped(values: NDArray[np.float32], source: Grid, grid: Grid, resampling: Resampling) -> NDArray[np.float32]:
    if source == grid:
        return values
    return warp.reproject(
        values, np.empty(grid.shape, np.float32), source.transform, src_crs=source.crs, src_nodata=np.nan,
        dst_transform=grid.transform, dst_crs=grid.crs, resampling=resampling,
    )[0]  # fmt: skip
