"""An area's tiles, turned into the arrays that the kernels read."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from prefdb_pl import db
from prefdb_pl.kernels.terrain_cost import BLOCK_BITS, EAST, FORM, KIND, LEVEL, NORTH
from prefdb_pl.kernels.terrain_search import MOVES, headings
from prefdb_pl.packing import Arrays
from prefdb_pl.terrain import rasters

MARGIN = 2  # impassable cells on each side, so that no move leaves the arrays
MAX_KINDS = 256
# A cell's landform is its band of steepness, and of height over the ground around it, both as grades.
STEEPNESS = (0.2, 0.3, 0.45, 0.58, 0.7, 0.85, 1.0)
RELIEF = (-0.1, -0.03, 0.03, 0.1)
LANDFORMS = (len(STEEPNESS) + 1) * (len(RELIEF) + 1)
_RELIEF_RADIUS_M = 200
_BLOCK = 1 << BLOCK_BITS
_AXIS_M, _ECCENTRICITY_SQUARED = 6378137.0, 0.00669437999014  # WGS 84


def build(area: dict[str, Any]) -> Arrays:
    """Kind 0 is no data, and kind k the class `codes[k - 1]`."""
    shape = (area["height"] + 2 * MARGIN, area["width"] + 2 * MARGIN)
    codes = np.array(
        db.value(
            "SELECT ARRAY(SELECT code FROM prefdb.terrain_class WHERE area_id = $1::int ORDER BY code)", area["id"]
        )
    )
    if not 0 < len(codes) < MAX_KINDS:
        db.fail(f"an area has 1 to {MAX_KINDS - 1} classes, not {len(codes)}", "Import it again.")
    cells = np.empty((*shape, 4), np.uint8)
    cells.view(np.uint32)[:] = LEVEL << 8 * EAST | LEVEL << 8 * NORTH | RELIEF.index(0.03) << 8 * FORM
    elevation = np.full(shape if area["has_elevation"] else (0, 0), np.nan, np.float32)
    _read_tiles(area["id"], codes, cells[MARGIN:-MARGIN, MARGIN:-MARGIN], elevation[MARGIN:-MARGIN, MARGIN:-MARGIN])
    frames = _frames(area, shape)
    for rows in db.chunks(len(elevation), _BLOCK):
        _shape_ground(cells, elevation, frames[rows.start >> BLOCK_BITS], rows)
    frames = frames.reshape(-1, 2, 2)
    return {"codes": codes, "cells": cells, "elevation": elevation, "frames": frames.reshape(-1, 4), **_moves(frames)}


def _read_tiles(area_id: int, codes: NDArray[Any], cells: NDArray[Any], elevation: NDArray[Any]) -> None:
    for place in db.query("SELECT top_row, left_column FROM prefdb.terrain_tile WHERE area_id = $1::int", area_id):
        top, left = place["top_row"], place["left_column"]
        tile = db.query(
            """SELECT ST_AsBinary(classes) AS classes, ST_AsBinary(elevation) AS elevation FROM prefdb.terrain_tile
               WHERE area_id = $1::int AND top_row = $2::int AND left_column = $3::int""",
            *(area_id, top, left),
        )[0]
        classes = rasters.unpack(tile["classes"], "<i4").pixels
        window = np.s_[top : top + len(classes), left : left + classes.shape[1]]
        found = np.searchsorted(codes, classes).clip(max=len(codes) - 1)
        cells[window][..., KIND] = np.where(codes[found] == classes, found + 1, 0)
        if tile["elevation"] and elevation.size:
            heights = rasters.unpack(tile["elevation"], "<f4").pixels
            elevation[window] = np.where(np.abs(heights) < -rasters.NO_VALUE, heights, np.nan)


def _frames(area: dict[str, Any], shape: tuple[int, int]) -> NDArray[Any]:
    """For each block, the matrix that takes columns and rows to true metres east and north."""
    rows, columns = (
        (np.arange((size >> BLOCK_BITS) + 1) * _BLOCK + _BLOCK / 2).clip(max=size - 2 * MARGIN - 1) for size in shape
    )
    centres = np.stack(np.meshgrid(columns, rows), -1)
    points = (centres[:, :, None] + [(0, 0), (1, 0), (0, 1)]).reshape(-1, 2)
    wkb = db.value(
        "SELECT ST_AsBinary(prefdb._terrain_lonlat($1::int, ST_GeomFromWKB($2::bytea)), 'NDR')",
        *(area["id"], line_wkb(points)),
    )
    lon, lat = np.radians(np.frombuffer(wkb, "<f8", offset=9).reshape(*centres.shape[:2], 3, 2)).transpose(3, 0, 1, 2)
    squash = 1 - _ECCENTRICITY_SQUARED * np.sin(lat[..., :1]) ** 2
    east = np.diff(np.unwrap(lon)).cumsum(-1) * _AXIS_M * np.cos(lat[..., :1]) / squash**0.5
    north = np.diff(lat).cumsum(-1) * _AXIS_M * (1 - _ECCENTRICITY_SQUARED) / squash**1.5
    return np.stack([east, north], -2)


def line_wkb(points: NDArray[Any]) -> bytes:
    return b"\1\2\0\0\0" + len(points).to_bytes(4, "little") + points.astype("<f8").tobytes()


def _moves(frames: NDArray[Any]) -> Arrays:
    east, north = (frames @ MOVES.T).transpose(1, 2, 0)
    metres = np.hypot(east, north)
    if not (np.isfinite(metres) & (metres > 0)).all():
        db.fail("the area's grid has no place on the globe", "Import it again.", db.DATA_CORRUPTED)
    towards = np.empty(metres.shape, np.int64)
    headings((east / metres).ravel(), (north / metres).ravel(), towards.reshape(-1))
    middle = len(frames) // 2
    floor = frames[middle].ravel() * (metres / metres[:, [middle]]).min()
    return {"metres": metres.astype(np.float32), "towards": towards, "floor": floor}


def _shape_ground(cells: NDArray[Any], elevation: NDArray[Any], frames: NDArray[Any], rows: slice) -> None:
    """Give a row of blocks its gradients and landforms."""
    here = elevation[rows]

    def rise(across: int, down: int) -> NDArray[Any]:
        """To the cell that far away, or where it has no data, as the opposite cell suggests."""
        ahead, behind = (
            elevation.take(np.arange(rows.start, rows.stop) + sign * down, 0, mode="clip").take(
                np.arange(here.shape[1]) + sign * across, 1, mode="clip"
            )
            for sign in (1, -1)
        )
        return np.nan_to_num(np.where(np.isnan(ahead), here - behind, ahead - here))

    per_column, per_row = (rise(1, 0) - rise(-1, 0)) / 2, (rise(0, 1) - rise(0, -1)) / 2
    inverse = np.linalg.inv(frames)[np.arange(here.shape[1]) >> BLOCK_BITS]
    east, north = (per_column * inverse[:, 0, axis] + per_row * inverse[:, 1, axis] for axis in (0, 1))
    steepness = np.hypot(east, north)
    percent = 100 / np.maximum(1, steepness * 100 / (LEVEL - 3))  # what a byte holds along any heading
    cells[rows, :, EAST], cells[rows, :, NORTH] = (LEVEL + np.rint(east * percent), LEVEL + np.rint(north * percent))

    size = np.hypot(*frames[len(frames) // 2])
    across, down = np.maximum(1, np.rint(_RELIEF_RADIUS_M / size)).astype(int)
    around = rise(across, 0) + rise(-across, 0) + rise(0, down) + rise(0, -down)
    relief = -around / (2 * (across * size[0] + down * size[1]))
    cells[rows, :, FORM] = np.digitize(steepness, STEEPNESS) * (len(RELIEF) + 1) + np.digitize(relief, RELIEF)
