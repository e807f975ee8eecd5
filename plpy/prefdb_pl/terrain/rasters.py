"""One-band PostGIS rasters to and from arrays, by way of their well-known binary form."""

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prefdb_pl import db

# Byte order, version, bands; scales, corner, skews; SRID, width, height; the band's flags and pixel type.
_HEADER = struct.Struct("<BHH6diHHB")
_PIXEL_TYPES = {"|u1": 4, "<i4": 7, "<f4": 10}
_HAS_NODATA = 0x40
NO_CLASS = -(2**31) + 1
NO_VALUE = -9999.0


class Raster(NamedTuple):
    pixels: NDArray[Any]
    x: float  # of the upper left corner
    y: float


def pack(pixels: NDArray[Any], transform: Sequence[float], column: int, row: int, srid: int) -> bytes:
    """The raster of a window that starts at a column and row of the grid with that affine transform."""
    a, b, c, d, e, f = transform
    corner = (a * column + b * row + c, d * column + e * row + f)
    nodata = np.array(NO_CLASS if pixels.dtype.kind == "i" else NO_VALUE, pixels.dtype)
    band = _HAS_NODATA | _PIXEL_TYPES[pixels.dtype.str]
    header = _HEADER.pack(1, 0, 1, a, e, *corner, b, d, srid, *pixels.shape[::-1], band)
    return header + nodata.tobytes() + pixels.tobytes()


def unpack(wkb: bytes, dtype: str) -> Raster:
    *_, x, y, _, _, _, width, height, band = _HEADER.unpack_from(wkb.ljust(_HEADER.size))
    if band & 0x8F != _PIXEL_TYPES[dtype]:
        db.fail("a terrain tile has the wrong pixel type", "Import the area again.", db.DATA_CORRUPTED)
    pixels = np.frombuffer(wkb, dtype, width * height, _HEADER.size + np.dtype(dtype).itemsize)
    return Raster(pixels.reshape(height, width), x, y)
