"""A whole import of an area: rasters and OpenStreetMap onto one grid, stored as tiles."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyproj
import shapely
import tzfpy
from numpy.typing import NDArray

from prefdb import progress
from prefdb.database import Connection, Database, value
from prefdb.errors import PrefdbError
from prefdb.terrain import legends, osm
from prefdb.terrain.areas import class_code
from prefdb.terrain.grid import (
    NO_CLASS,
    NO_VALUE,
    Bounds,
    Grid,
    category_names,
    open_raster,
    read_classes,
    read_elevation,
)

MAX_CLASSES = 255
_TILE = 256
_OPEN_GROUND = 1_000_000  # the class of a cell about which nothing else is known
_OSM_CELL_M = 5
_OWN_SRIDS = (940_000, 998_999)  # PostGIS keeps those above for itself


@dataclass(frozen=True)
class Sources:
    classes: Path | None = None
    elevation: Path | None = None
    osm: Path | None = None
    impassable: Sequence[str] = ()
    legend: str | None = None
    bounds: Bounds | None = None
    cell_size: float | None = None
    elevation_unit: str | None = None


def import_area(db: Database, name: str, sources: Sources) -> dict[str, Any]:
    if not name.strip() or not (sources.classes or sources.elevation or sources.osm):
        raise PrefdbError("An area needs a name and one or more of --classes, --elevation and --osm.")
    with progress.step("Reading the terrain"):
        shapes = osm.read_osm(sources.osm) if sources.osm else {}
        grid = _choose_grid(sources, shapes)
        classes, names, legend = _read_cover(sources, grid)
        mapped, heights, voids = classes != NO_CLASS, None, 0
        if sources.elevation:
            land = mapped if sources.classes else None
            heights, voids = read_elevation(sources.elevation, grid, land, sources.elevation_unit)
            mapped &= ~np.isnan(heights)
        if sources.osm:
            osm.burn(shapes, grid, classes)
            if not (classes[mapped] > _OPEN_GROUND).any():
                raise PrefdbError(f"Nothing in {sources.osm} lies on the rasters. Give an extract of the same place.")
        classes[~mapped] = NO_CLASS
        table = _class_table(classes, names, sources.impassable)
    with db.writer() as conn, progress.step("Storing it"):
        with conn.transaction():
            area_id = _store(conn, name, grid, classes, heights, table)
            if conn.execute("UPDATE model SET published = false WHERE area = %s AND published", [name]).rowcount:
                progress.say(
                    "The area's tracks are kept. Its model was for the old terrain: run `prefdb terrain train`."
                )
            conn.execute("SELECT _terrain_function(%s, true)", [name])  # so that no route has to build its arrays
        conn.execute("SELECT _analyze('terrain_tile')")
    return {
        "area": name,
        "id": area_id,
        "width": grid.width,
        "height": grid.height,
        "cell_m": round(grid.cell_m(), 2),
        "legend": legend,
        "voids_filled": voids,
        "cells_without_data": int(mapped.size - mapped.sum()),
        "classes": table,
    }


def _choose_grid(sources: Sources, shapes: dict[str, list[Any]]) -> Grid:
    """That of the first raster, cropped to the second, and cut finer where another source has more detail."""
    grids = []
    for path in filter(None, (sources.classes, sources.elevation)):
        with open_raster(path) as raster:
            grids.append(Grid.of(raster))
    grid = grids[0] if grids else Grid.around(sources.bounds or osm.bounds_of(shapes), 16 * _OSM_CELL_M)
    if sources.bounds:
        grid = grid.within(sources.bounds, "--bounds")
    if len(grids) == 2:
        grid = grid.within(grids[1].bounds(), "the elevation")
    if sources.cell_size:
        grid = grid.scaled(grid.cell_m() / sources.cell_size)
    elif sources.osm:
        grid = grid.towards(min(2 * _OSM_CELL_M, grids[-1].cell_m()) if grids else _OSM_CELL_M)
    else:
        grid = grid.towards(grids[-1].cell_m())
    grid.check_size()
    return grid


def _read_cover(sources: Sources, grid: Grid) -> tuple[NDArray[np.int32], dict[int, str], str]:
    if not sources.classes:
        return np.full(grid.shape, _OPEN_GROUND, np.int32), {}, "none"
    classes, own = read_classes(sources.classes, grid), category_names(sources.classes)
    codes = _count(classes).keys()
    legend = sources.legend or legends.recognize(codes, sources.classes.name)
    if own and not sources.legend and codes <= own.keys():
        return classes, own, "the file's own"
    for code in codes & legends.NO_DATA.get(legend, ()):
        classes[classes == code] = NO_CLASS
    return classes, legends.LEGENDS[legend], legend


def _count(classes: NDArray[np.int32]) -> dict[int, int]:
    counts = pd.Series(classes.ravel(), copy=False).value_counts().drop(NO_CLASS, errors="ignore")
    return counts.sort_index().to_dict()


def _class_table(classes: NDArray[np.int32], names: dict[int, str], impassable: Sequence[str]) -> list[dict[str, Any]]:
    counts = _count(classes)
    if not counts:
        raise PrefdbError("No cell of the area has data in every raster. Check that they show the same place.")
    if len(counts) > MAX_CLASSES:
        raise PrefdbError(
            f"The area has {len(counts):,} classes; the limit is {MAX_CLASSES}. "
            "If the raster is elevation, give it as --elevation; otherwise merge some classes."
        )
    covers = legends.covers(counts, names | osm.NAMES | {_OPEN_GROUND: "open ground"})
    if len(covers) == 1 and _OPEN_GROUND in covers:
        covers[_OPEN_GROUND] = covers[_OPEN_GROUND]._replace(cost=1.0)
    # A legend's class may be named though this area has none of it.
    closed = {class_code(given, names | {code: cover.name for code, cover in covers.items()}) for given in impassable}
    closed |= {code for code, cover in covers.items() if cover.name.casefold() in map(str.casefold, impassable)}
    total = sum(counts.values())
    return [
        {"code": code, "name": name, "cost": None if code in closed else cost, "share": counts[code] / total}
        for code, (name, cost) in covers.items()
    ]


def _store(
    conn: Connection,
    name: str,
    grid: Grid,
    classes: NDArray[np.int32],
    heights: NDArray[np.float32] | None,
    table: list[dict[str, Any]],
) -> int:
    west, south, east, north = grid.bounds()
    spans = [(west, east)] if west < east else [(west, 180), (-180, east)]
    extent = shapely.MultiPolygon([shapely.box(a - 1e-4, south - 1e-4, b + 1e-4, north + 1e-4) for a, b in spans])
    zone = tzfpy.get_tz(*grid.lonlat_of(grid.width / 2, grid.height / 2)) or "UTC"
    srid, transform = _srid(conn, grid.crs), list(grid.transform[:6])
    area_id = value(
        conn,
        """INSERT INTO terrain_area (name, srid, transform, width, height, has_elevation, timezone, extent)
           VALUES (%s, %s, %s, %s, %s, %s, %s, ST_GeomFromWKB(%s, 4326))
           ON CONFLICT (name) DO UPDATE SET (srid, transform, width, height, has_elevation, timezone, extent) =
               (excluded.srid, excluded.transform, excluded.width, excluded.height, excluded.has_elevation,
                excluded.timezone, excluded.extent)
           RETURNING id""",
        *(name, srid, transform, grid.width, grid.height, heights is not None, zone, extent.wkb),
    )
    conn.execute("DELETE FROM terrain_tile WHERE area_id = %s", [area_id])
    conn.execute("DELETE FROM terrain_class WHERE area_id = %s", [area_id])
    conn.cursor().executemany(
        "INSERT INTO terrain_class VALUES (%(area)s, %(code)s, %(name)s, %(cost)s, %(share)s)",
        [{"area": area_id, **row} for row in table],
    )
    raster = "ST_RastFromWKB(_terrain_raster(%({})b, '{}', %(width)s, %(transform)s, %(left)s, %(top)s, %(srid)s))"
    insert = f"""INSERT INTO terrain_tile
                 VALUES (%(area)s, %(top)s, %(left)s, {raster.format("classes", "<i4")}, {raster.format("heights", "<f4")})"""
    for top in range(0, grid.height, _TILE):
        for left in range(0, grid.width, _TILE):
            window = np.s_[top : top + _TILE, left : left + _TILE]
            if (classes[window] != NO_CLASS).any():
                tile = {"area": area_id, "top": top, "left": left, "width": classes[window].shape[1]}
                tile["classes"] = classes[window].astype("<i4").tobytes()
                tile["heights"] = None if heights is None else np.nan_to_num(heights[window], nan=NO_VALUE).tobytes()
                conn.execute(insert, tile | {"transform": transform, "srid": srid})
    return area_id


def _srid(conn: Connection, crs: Any) -> int:
    """PostGIS's number for a coordinate system, which is given one if it has none."""
    system = pyproj.CRS(crs.to_wkt()).to_2d()
    known = "SELECT srid FROM spatial_ref_sys WHERE auth_name = 'EPSG' AND auth_srid = %s OR srtext = %s ORDER BY srid"
    add = """INSERT INTO spatial_ref_sys (srid, srtext)
             SELECT coalesce(max(srid) + 1, %s), %s FROM spatial_ref_sys WHERE srid BETWEEN %s AND %s RETURNING srid"""
    wkt = system.to_wkt("WKT1_GDAL")
    if srid := value(conn, known, system.to_epsg(90), wkt):
        return srid
    # A definition can name files on the server, so no role of prefdb's may add one.
    if not value(conn, "SELECT has_table_privilege('spatial_ref_sys', 'INSERT')"):
        raise PrefdbError(
            f"PostGIS does not know the raster's coordinate system ({system.name}), and only the database's owner "
            "may add one. Import it as the owner, or reproject it, as with `gdalwarp -t_srs`."
        )
    return value(conn, add, _OWN_SRIDS[0], wkt, *_OWN_SRIDS)
