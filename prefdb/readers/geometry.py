"""Positions and lines, however written and in whatever system, as longitude and latitude."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd
import polyline
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from prefdb.errors import PrefdbError
from prefdb.readers.columns import plain_name
from prefdb.readers.files import failing_as
from prefdb.readers.options import Reading
from prefdb.readers.table import Floats, Table

_NUMBER = r"\s*-?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?\s*"
_POINT = rf"\s*[\[(]{_NUMBER}(,{_NUMBER}){{1,3}}[\])]\s*"
_POINT_LIST = rf"\[({_POINT}(,{_POINT})*)?\s*\]"
_WKT = r"(?i)(SRID=\d+;)?\s*(MULTI)?(POINT|LINESTRING|POLYGON)\s*Z?M?\s*(\(|EMPTY)"
_HEMISPHERE = r"(?i)^[NSEW]\s*|\s*°?\s*[NSEW]?$"


def read_positions(table: Table) -> tuple[Floats, Floats]:
    """The columns `lon` and `lat` as numbers, in the table's own system."""
    axes = []
    for role in ("lon", "lat"):
        sign = np.ones(1)
        if (text := table.frame[role]).dtype == "str" and text[:1000].str.contains(
            r"(?i)\d[\s°]*[°NSEW]$|^[NSEW]\s*\d"
        ).any():
            sign = np.where(text.str.contains("(?i)^[SW]|[SW]$"), -1.0, 1.0)
            table.frame[role] = text.str.replace(_HEMISPHERE, "", regex=True)
        values, name = table.numbers(role) * sign, plain_name(table.source.columns.get(role, ""))
        if name.endswith("e7"):
            values = values / 1e7
        elif name in ("positionlat", "positionlong") and (np.abs(values) > 180).any():
            values = values * 180 / 2**31  # FIT's semicircles
        axes.append(values)
    return axes[0], axes[1]


def is_point_list(table: Table) -> bool:
    """Whether `geom` holds JSON lists of points, as Porto's POLYLINE does."""
    column = table.frame["geom"]
    if column.dtype != "str":
        return pa.types.is_nested(column.dtype.pyarrow_dtype)
    return bool(column.dropna()[:100].str.match(r"\[\s*([\[(]\s*[-\d]|\]$)").any())


def has_lines(table: Table) -> bool:
    """Whether the first values of `geom` are lines."""
    top = dataclasses.replace(table, frame=table.frame[["geom"]].dropna()[:20], reading=Reading())
    try:
        return len(top.frame) > 0 and len(read_points(top)[1]) > len(top.frame)
    except PrefdbError:  # not geometry at all
        return False


def read_points(table: Table) -> tuple[Floats, Any]:
    """The points of `geom` in the table's own system, as rows of x, y and measure, and the row each is in."""
    if not is_point_list(table):
        points, rows = shapely.get_coordinates(read_shapes(table), include_m=True, return_index=True)
        return points, rows
    column = table.frame["geom"]
    if column.dtype != "str":
        column = pd.Series([v and str(v) for v in pa.array(column).to_pylist()], column.index, "str")
    sound = column.str.fullmatch(_POINT_LIST).to_numpy()
    table.reject("geom", ~sound, "a list of [lon, lat]")
    filled = np.flatnonzero(sound & column.str.contains(r"\d").to_numpy())
    text = pa.array(column.iloc[filled].str.replace(")", "]").str.strip("[]( \t\r\n"))
    lists = pc.split_pattern(text, "]")
    cells = pc.split_pattern(pc.ascii_trim(pc.list_flatten(lists), ",[( \t\r\n"), ",")
    values = pc.ascii_trim_whitespace(pc.list_flatten(cells)).cast(pa.float64()).to_numpy()
    size = pc.list_value_length(cells).to_numpy()
    end = np.cumsum(size)
    points = np.column_stack([values[end - size], values[end - size + 1], np.where(size > 2, values[end - 1], np.nan)])
    return points, np.repeat(filled, pc.list_value_length(lists).to_numpy())


def read_shapes(table: Table) -> Any:
    """`geom` as points and lines in the table's own system, from WKT, WKB, GeoJSON or encoded polylines."""
    column = table.frame["geom"]
    shapes = np.full(len(column), None, object)
    values = column.to_numpy(object, na_value=None)
    with np.errstate(invalid="ignore"):
        if column.dtype != "str":
            with failing_as(f"{table.source.name}: geom is no geometry. Use --column geom=NAME. ({{}})", TypeError):
                shapes = shapely.from_wkb(values, on_invalid="fix")
        else:
            column = column.str.replace("\u00a0", " ")
            wkt, wkb = (column.str.match(_WKT).to_numpy(), column.str.fullmatch(r"(\\x)?0[01][0-9a-fA-F]+").to_numpy())
            geojson = column.str.match(r'\{\s*"').to_numpy()
            # Any word is a valid encoding of something, so a column is encoded wholly or not at all.
            encoded = column.str.fullmatch(r"(?:[_-~]*[?-^][_-~]*[?-^]){2,}").to_numpy() & ~(wkt | wkb).any()
            shapes[wkt] = shapely.from_wkt(
                column[wkt].str.replace("(?i)^SRID=.*;", "", regex=True).to_numpy(object), on_invalid="ignore"
            )
            shapes[wkb] = shapely.from_wkb(column[wkb].str.removeprefix("\\x").to_numpy(object), on_invalid="ignore")
            shapes[geojson] = shapely.from_geojson(values[geojson], on_invalid="ignore")
            if encoded.any():
                shapes[encoded] = _decode(table, values[encoded])
            srid = column[column.str.match(r"(?i)SRID=\d+;")].str.extract(r"(\d+)")[0].astype(int)
            table.crs = _one_srid(table, srid) or table.crs
    table.crs = _one_srid(table, shapely.get_srid(shapes)) or table.crs
    table.reject("geom", ~np.isin(shapely.get_dimensions(shapes), (0, 1)), "a line or a point")
    shapes[~table.kept] = None
    return shapes


def _one_srid(table: Table, srids: Any) -> str | None:
    found = np.unique(srids[srids > 0])
    if len(found) > 1:
        raise PrefdbError(f"{table.source.name} mixes the SRIDs {found.tolist()}. Transform them to one.")
    return f"EPSG:{found[0]}" if len(found) else None


def _decode(table: Table, encoded: Any) -> Any:
    """Polylines have five decimals, or six if their name, the globe or the map leaves no other reading."""
    lines = [np.array(polyline.decode(text, geojson=True)) for text in encoded]
    x, y = np.array([line[0] for line in lines]).T
    six = table.source.columns["geom"].endswith("6") or _fit(table, x / 10, y / 10) > _fit(table, x, y)
    table.note(f"encoded polylines have {6 if six else 5} decimals")
    return [shapely.LineString(np.round(line / 10, 6) if six else line) for line in lines]


def _on_globe(x: Floats, y: Floats) -> Any:
    return (np.abs(x) <= 180) & (np.abs(y) <= 90)


def _fit(table: Table, x: Floats, y: Floats) -> tuple[bool, bool]:
    """Whether most points are on the globe, and whether most are on the map."""
    west, south, east, north = table.options.bounds or (np.nan,) * 4
    near = (x > west - 0.1) & (x < east + 0.1) & (y > south - 0.1) & (y < north + 0.1)
    return bool(_on_globe(x, y).mean() > 0.5), bool(near.mean() > 0.5)


def to_lonlat(table: Table, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Longitude and latitude; NaN off the globe and at (0, 0), which receivers write when they have no fix."""
    options, known = table.options, np.isfinite(x) & np.isfinite(y) & ((x != 0) | (y != 0))
    if options.coordinate_order == "latlon":
        x, y = y, x
    lon, lat = _transform(table, x, y)
    sample = np.flatnonzero(known)[:: max(1, int(known.sum()) // 10_000)]
    if len(sample):
        fit = _fit(table, lon[sample], lat[sample])
        example = f"{table.source.name}: coordinates such as ({x[sample[0]]:.10g}, {y[sample[0]]:.10g})"
        if not options.coordinate_order and _fit(table, *_transform(table, y[sample], x[sample])) > fit:
            raise PrefdbError(
                f"{example} look swapped: they fit the {'map' if fit[0] else 'globe'} only with latitude first. "
                "Give --coordinate-order latlon to swap them, or lonlat to keep them."
            )
        if not fit[0]:
            raise PrefdbError(f"{example} are not longitude and latitude. Name their system with --crs EPSG:N.")
    known &= _on_globe(lon, lat)
    return np.where(known, lon, np.nan), np.where(known, lat, np.nan)


def _transform(table: Table, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    crs = table.options.crs or table.crs
    if crs in (None, "EPSG:4326", "OGC:CRS84"):
        return x, y
    import pyproj

    message = f"{table.source.name}: unknown coordinate system ({{}}). Give --crs EPSG:N."
    with failing_as(message, pyproj.exceptions.ProjError):
        table.note(f"coordinates are in {pyproj.CRS(crs).name}")
        return pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform(x, y)
