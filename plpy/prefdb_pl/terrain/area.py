"""An area as the running statement sees it: its grid, and the way between its cells and the globe."""

import functools
import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prefdb_pl import cache, db
from prefdb_pl.packing import Arrays
from prefdb_pl.terrain import grid, rasters
from prefdb_pl.terrain.grid import MARGIN

Points = NDArray[np.float64]  # rows of (column, row), counted from the corner of the margin
Window = tuple[slice, slice]


@dataclass(frozen=True, eq=False)
class Area:
    id: int
    revision: str
    srid: int
    transform: list[float]
    arrays: Arrays
    classes: list[dict[str, Any]]  # code, name and cost, in the order of the kinds

    @property
    def shape(self) -> tuple[int, ...]:
        return self.arrays["cells"].shape[:2]

    def holds(self, points: Points) -> Any:
        return ((points >= MARGIN) & (points < np.subtract(self.shape[::-1], MARGIN))).all(axis=1)

    def cells_at(self, points: Points) -> NDArray[np.int64]:
        return points.astype(np.int64) @ (1, self.shape[1])

    def centres(self, cells: NDArray[np.int64]) -> Points:
        return np.column_stack(np.divmod(cells, self.shape[1])[::-1]) + 0.5

    @functools.cached_property
    def cell_m(self) -> float:
        return float(self.arrays["metres"][:2].mean())

    def heights(self, points: Points) -> NDArray[np.float64]:
        """Interpolated between the centres of the four nearest cells that have an elevation."""
        corner = np.floor(points - 0.5)
        x, y = (points - 0.5 - corner).T
        width = self.shape[1]
        around = self.arrays["elevation"].reshape(-1)[
            self.cells_at(corner) + np.array([[0], [1], [width], [width + 1]])
        ]
        weights = np.array([(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y]) * ~np.isnan(around)
        return np.nansum(around * weights, axis=0) / np.maximum(weights.sum(axis=0), 1e-12)

    def touched(self, shape: str) -> tuple[Window, NDArray[np.bool_]]:
        """A window of the grid, and which of its cells a geometry touches."""
        wkb = db.value("SELECT ST_AsBinary(prefdb._terrain_touched($1::int, $2::geometry))", self.id, shape)
        if not wkb:
            return np.s_[:0, :0], np.zeros((0, 0), bool)
        pixels, x, y = rasters.unpack(wkb, "|u1")
        top, left = round(y) + MARGIN, round(x) + MARGIN
        pixels = pixels[max(0, -top) : self.shape[0] - top, max(0, -left) : self.shape[1] - left]
        top, left = max(0, top), max(0, left)
        return np.s_[top : top + len(pixels), left : left + pixels.shape[1]], pixels > 0


def find(name: str | None) -> tuple[Area, str | None]:
    """The area, and the digest of its published cost function if it has one."""
    found = db.query(
        """SELECT a.id, a.revision::text, (SELECT digest FROM prefdb.model m JOIN prefdb.terrain_model ON model_id = m.id
                                           WHERE m.area = a.name AND m.published)
           FROM prefdb.terrain_area a WHERE a.name = $1::text""",
        name,
    )
    if not found:
        db.fail(
            f"there is no terrain area named {json.dumps(name, ensure_ascii=False)}",
            "terrain_area lists the areas, and `prefdb terrain import` adds one.",
            db.UNDEFINED_OBJECT,
        )
    return _load(found[0]["id"], found[0]["revision"]), found[0]["digest"]


@functools.lru_cache(maxsize=4)
def _load(area_id: int, revision: str) -> Area:
    row = db.query(
        "SELECT id, srid, transform, width, height, has_elevation FROM prefdb.terrain_area WHERE id = $1::int", area_id
    )[0]
    classes = db.query(
        "SELECT code, name, cost FROM prefdb.terrain_class WHERE area_id = $1::int ORDER BY code", area_id
    )
    arrays = cache.arrays(f"terrain-{area_id}", revision, lambda: grid.build(row))
    return Area(area_id, revision, row["srid"], row["transform"], arrays, list(classes))


def drop_files(area_id: int) -> None:
    cache.drop(f"terrain-{area_id}")
    cache.drop(f"terrain-{area_id}-model")
