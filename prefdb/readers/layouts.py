"""The three layouts of a table of trips: a row per fix, a line per trip, and a list of edges per trip."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from prefdb.errors import PrefdbError
from prefdb.readers.columns import unit_of
from prefdb.readers.geometry import has_lines, is_point_list, read_points, read_positions, to_lonlat
from prefdb.readers.table import Floats, Table
from prefdb.readers.times import DAY, clock_times, localize, parse_times, read_times, to_seconds

POLYLINE_INTERVAL_S = 15.0

_DURATION_UNITS = {"ms": 1e-3, "min": 60, "mins": 60, "minutes": 60, "h": 3600, "hours": 3600}


@dataclass
class Layout:
    """Tracks in flat arrays: track `i` has the fixes from `first[i]` up to `first[i + 1]`."""

    ids: list[str | None]
    drivers: list[str | None]
    first: list[int]
    lon: Floats
    lat: Floats
    time: Floats
    edges: list[list[str]] | None = None
    by_fix: bool = False


def read_layout(table: Table) -> Layout:
    named = {role for role, column in table.options.columns.items() if column}
    # Beside a line, a longitude and a latitude are where it starts.
    lines = named & {"geom", "edges"} or ("geom" in table and "lon" not in named and has_lines(table))
    if "lon" in table and "lat" in table and not lines:
        return _row_per_fix(table, *read_positions(table))
    if "geom" not in table or "edges" in named:
        return _edges_per_trip(table)
    xym, rows = read_points(table)
    if is_point_list(table) or (np.diff(rows) == 0).any():
        return _line_per_trip(table, xym, rows)
    x, y = np.full((2, len(table.frame)), np.nan)
    x[rows], y[rows] = xym[:, 0], xym[:, 1]
    return _row_per_fix(table, x, y)


def _layout(table: Table, rows: Any, first: Any, lon: Floats, lat: Floats, time: Floats) -> Layout:
    """The layout of fixes that are already in order, given the table row and the first fix of each track."""
    labels = []
    for role in ("trip_id" if "trip_id" in table else "id", "driver"):
        text = table.text(role).iloc[rows]
        if text.dropna().str.fullmatch(r"\d+\.0").all():  # whole numbers that passed through a float column
            text = text.str.removesuffix(".0")
        labels.append(text.str.normalize("NFC").to_numpy(object, na_value=None).tolist())
    # A time before 1970 comes from a clock that was never set.
    return Layout(labels[0], labels[1], [*first.tolist(), len(time)], lon, lat, np.where(time < 0, np.nan, time))


def _row_per_fix(table: Table, x: Floats, y: Floats) -> Layout:
    table.note("a row per fix")
    lon, lat = to_lonlat(table, x, y)
    table.skip(np.isnan(lon), "no valid position")
    track = _track_numbers(table)
    time = read_times(table, track=track)
    time = np.where(time < 0, np.nan, time)
    sequence = table.numbers("sequence") if "sequence" in table else np.zeros(len(time))
    rows = np.flatnonzero(table.kept)
    rows = rows[np.lexsort((sequence[rows], track[rows]))]
    for fixes in np.split(rows, np.flatnonzero(np.diff(track[rows])) + 1):
        clock = time[fixes]
        if len(fixes) > 1 and (clock == clock[0]).all():
            time[fixes[1:]] = np.nan  # the trip's start or date, repeated on every row
        elif (np.diff(clock[clock >= 0]) < 0).any():
            fixes[:] = fixes[_time_order(clock)]
    first = np.flatnonzero(np.diff(track[rows], prepend=-1))
    layout = _layout(table, rows[first], first, lon[rows], lat[rows], time[rows])
    layout.by_fix = True
    if not any(role in table for role in ("track", "trip_id", "driver", "id")):
        _check_one_vehicle(table, layout)
    return layout


def _track_numbers(table: Table) -> Any:
    """The track of each row, numbered in order of appearance."""
    if "track" in table:
        return table.frame["track"].to_numpy()
    if "id" in table and ("trip_id" in table or table.frame["id"].nunique() > table.kept.sum() / 2):
        del table.frame["id"]  # it names rows, not trips
        table.source.ignored.append(table.source.columns.pop("id"))
    track = np.zeros(len(table.frame), np.int64)
    for role in filter(table.__contains__, ("trip_id", "id", "driver")):
        codes, labels = pd.factorize(table.text(role), use_na_sentinel=False)
        if (rounded := labels.str.fullmatch(r"\d[.,]\d+E\+\d\d")).any():
            raise table.error(role, rounded[codes], "was rounded by a spreadsheet. Export the column as text.")
        codes = pd.factorize(labels.str.normalize("NFC"), use_na_sentinel=False)[0][codes]
        track = pd.factorize(track * len(labels) + codes)[0]
    return track


def _time_order(clock: Floats) -> Any:
    """The order of one track's fixes. Those with equal or no times keep their place among their neighbours."""
    order = np.arange(len(clock))
    if np.sign(np.diff(clock[clock >= 0])).sum() < 0:
        order = order[::-1]
    clock = clock[order]
    last_timed = np.maximum.accumulate(np.where(clock >= 0, np.arange(len(clock)), np.argmax(clock >= 0)))
    return order[np.argsort(clock[last_timed], kind="stable")]


def _check_one_vehicle(table: Table, fixes: Layout) -> None:
    metres = 111_000 * np.hypot(np.diff(fixes.lon) * np.cos(np.radians(fixes.lat[1:])), np.diff(fixes.lat))
    leaps = metres > 500 + 100 * np.diff(fixes.time)
    if table.source.ignored and leaps.sum() > max(3, len(leaps) / 3):
        raise PrefdbError(
            f"{table.source.name} seems to mix several vehicles: its fixes leap back and forth. Name the column "
            f"that tells them apart with --column driver=NAME, one of: {', '.join(table.source.ignored[:20])}."
        )


def _line_per_trip(table: Table, xym: Floats, rows: Any) -> Layout:
    table.note("a row per trip")
    lon, lat = to_lonlat(table, xym[:, 0], xym[:, 1])
    count = np.bincount(rows, minlength=len(table.frame))
    # An empty line is a trip on which the device had no position. A row with no line at all is no trip.
    empty = (count == 0) & table.frame["geom"].notna().to_numpy() & bool(len(rows))
    table.skip((np.bincount(rows[np.isfinite(lon)], minlength=len(count)) == 0) & ~empty, "no fixes")
    step = np.arange(len(rows)) - (np.cumsum(count) - count)[rows]
    start = read_times(table, track=np.arange(len(count)))
    interval = table.options.fix_interval or (POLYLINE_INTERVAL_S if is_point_list(table) else np.nan)
    spacing = _durations(table, start) / np.maximum(count - 1, 1)
    if interval > 0 and (np.isnan(spacing) & np.isfinite(start)).any():
        table.note(f"a fix every {interval:g} s from the start (--fix-interval)")
    time = start[rows] + np.where(step > 0, step * np.where(spacing > 0, spacing, interval)[rows], 0)
    own = _listed_times(table, count) if "times" in table else to_seconds(np.where(xym[:, 2] > 1e8, xym[:, 2], np.nan))
    time = np.where(np.isin(rows, rows[np.isfinite(own)]), own, time)
    keep = np.flatnonzero(table.kept[rows] & np.isfinite(lon))
    if np.isfinite(own).any():
        for fixes in np.split(keep, np.flatnonzero(np.diff(rows[keep])) + 1):
            fixes[:] = fixes[_time_order(time[fixes])]
    trips = np.flatnonzero(table.kept)
    return _layout(table, trips, np.searchsorted(rows[keep], trips), lon[keep], lat[keep], time[keep])


def _durations(table: Table, start: Floats) -> Floats:
    duration = read_times(table, "end_time", np.arange(len(start))) - start
    if "end_time" in table:  # beside a date column, an end past midnight reads as a day early
        duration[(duration < 0) & table.text("end_time").str.match(r"\d\d?:").to_numpy()] += DAY
    if "duration_s" in table:
        if (text := table.text("duration_s")).str.contains(":").any():
            if (short := text.str.fullmatch(r"\d+:\d\d")).any():
                raise table.error("duration_s", short, "may be hours or minutes. Write it as H:MM:SS.")
            given = clock_times(text, np.nan)[0]
        else:
            unit = unit_of(table.source.columns["duration_s"], _DURATION_UNITS) or "s"
            table.note(f"durations are in {unit}")
            given = table.numbers("duration_s") * _DURATION_UNITS.get(unit, 1)
        duration = np.where(duration > 0, duration, given)
    return np.where(duration > 0, duration, np.nan)


def _lists(table: Table, role: str, item: str) -> list[list[str]]:
    """A column of lists, typed or written out; `item` is the pattern of one written entry."""
    column = table.frame[role]
    if column.dtype != "str" and pa.types.is_nested(column.dtype.pyarrow_dtype):
        return [[str(value) for value in values or []] for values in pa.array(column).to_pylist()]
    return table.text(role).fillna("").str.findall(item).tolist()


def _listed_times(table: Table, count: Any) -> Floats:
    lists = _lists(table, "times", r"[^\s,;\[\]{}\"'][^,;\[\]{}\"']*")
    sizes = np.array([len(times) for times in lists])
    table.skip((sizes > 0) & (sizes != count), "not as many times as points")
    flat = [t for times, n in zip(lists, count, strict=True) for t in (times if len(times) == n else [None] * n)]
    wall, offset = parse_times(table, "times", pd.Series(flat, dtype="str"))
    return localize(table, "times", wall, offset, np.repeat(np.arange(len(count)), count))


def _edges_per_trip(table: Table) -> Layout:
    table.note("a row per matched route")
    edges = _lists(table, "edges", r"[^\s,;|\[\]{}()\"']+")
    if all(len(route) < 2 for route in edges):  # an underscore is part of an id wherever something else separates
        edges = [route and route[0].split("_") for route in edges]
    table.reject("edges", np.array([len(route) == 1 and "/" in route[0] for route in edges]), "a list of edge ids")
    table.skip(np.array([not route for route in edges]), "no edges")
    start = read_times(table, track=np.arange(len(edges)))
    rows = np.flatnonzero(table.kept)
    layout = _layout(table, rows, np.arange(len(rows)), np.empty(0), np.empty(0), start[rows])
    layout.edges = [edges[row] for row in rows]
    return layout
