"""Speed maps: a speed for each road, direction and 15-minute interval of the day."""

import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from prefdb.readers.columns import SPEEDS
from prefdb.readers.geometry import read_shapes, to_lonlat
from prefdb.readers.options import Reading, ReadOptions
from prefdb.readers.table import Floats, Table, open_table, to_numbers
from prefdb.readers.times import DAY, HOUR, clock_times
from prefdb.units import INTERVAL_S

MAX_SPEED_KMH = 300

_KMH = {"kmh": 1, "kph": 1, "kmph": 1, "mph": 1.609344, "ms": 3.6, "mps": 3.6}
_DIRECTIONS = {
    1: r"\+?1([.,]0*)?|forwards?|fwd|f|ft",
    -1: "[-\u2212]1([.,]0*)?|backwards?|bwd|reverse|tf",
    0: r"0([.,]0*)?|both|",
}


def read_speeds(path: Path, options: ReadOptions, reading: Reading) -> pd.DataFrame:
    """Columns osm_way_id, geom (WKT), interval (0-95), speed_kmh, direction (1 forward, -1 backward, 0 both)."""
    table = open_table(path, SPEEDS, options, reading)
    way, geom = table.numbers("osm_way_id"), _lines(table)
    table.skip((way % 1 > 0) | (np.abs(way) > 2**53), "unreadable osm_way_id")
    table.skip(np.isnan(way) & geom.isna().to_numpy(), "no road")
    speed = table.numbers("speed_kmh") * table.unit("speed_kmh", _KMH, "kmh", "mph")
    table.skip(~((speed > 0) & (speed <= MAX_SPEED_KMH)), f"no speed between 0 and {MAX_SPEED_KMH} km/h")
    direction = _directions(table)
    seconds, span = _times_of_day(table)
    rows = np.repeat(np.flatnonzero(table.kept), span)
    speeds = pd.DataFrame(
        {
            "osm_way_id": pd.array(way[rows], "Int64"),
            "geom": geom.array[rows],
            "interval": (seconds[rows] % DAY // INTERVAL_S).astype(int) + np.arange(len(rows)) % span,
            "speed_kmh": speed[rows],
            "direction": direction[rows].astype(int),
        }
    )
    # Finer steps, or a row for each weekday, give several speeds for one interval.
    key = ["osm_way_id", "geom", "interval", "direction"]
    merged = speeds.groupby(key, dropna=False, as_index=False)["speed_kmh"].mean()[speeds.columns]
    return merged.assign(geom=pd.Series(merged["geom"].to_numpy(object, na_value=None), dtype=object))


def _lines(table: Table) -> pd.Series:
    """`geom` as WKT in longitude and latitude, made once for each distinct line."""
    if "geom" not in table or table.frame["geom"].isna().all():
        return pd.Series(pd.Categorical([None] * len(table.frame)))
    codes, distinct = pd.factorize(table.frame["geom"], use_na_sentinel=False)
    first = np.unique(codes, return_index=True)[1]
    lines = dataclasses.replace(table, frame=table.frame.iloc[first], reading=Reading())
    shapes = shapely.force_2d(read_shapes(lines))
    points, line = shapely.get_coordinates(shapes, return_index=True)
    lon, lat = to_lonlat(lines, points[:, 0], points[:, 1])
    sound = (shapely.get_dimensions(shapes) == 1) & (np.bincount(line, np.isnan(lon), len(distinct)) == 0)
    shapely.set_coordinates(shapes, np.nan_to_num(np.column_stack([lon, lat])))
    wkt = pd.Series(shapely.to_wkt(shapes, rounding_precision=7)).where(sound & ~shapely.is_empty(shapes))
    table.reject("geom", wkt.isna().to_numpy()[codes], "a line")
    return pd.Series(pd.Categorical(wkt)[codes])


def _directions(table: Table) -> Floats:
    text = table.text("direction").fillna("")
    matches = [text.str.fullmatch(pattern, case=False) for pattern in _DIRECTIONS.values()]
    direction = np.select(matches, list(_DIRECTIONS), np.nan)
    if (unknown := np.isnan(direction) & table.kept & ~text.str.fullmatch("dir(ection)?", case=False)).any():
        raise table.error("direction", unknown, "is not forward, backward or both (1, -1, 0). Rewrite it.")
    table.skip(np.isnan(direction), "unreadable direction")
    return direction


def _times_of_day(table: Table) -> tuple[Floats, int]:
    """The second of the day at which each row starts, and how many intervals a row covers."""
    role = next(role for role in ("time_of_day", "interval", "hour") if role in table)
    text = table.text(role)
    if clock := text.str.contains(":").any():
        # Of a range such as 08:00-08:15, the start.
        seconds = clock_times(text.str.replace("\u202f", " ").str.replace("-", " to "), np.nan)[0]
        table.reject(role, np.isnan(seconds), "a time of day")
    else:
        step, values = INTERVAL_S if role == "interval" else HOUR, to_numbers(text)
        table.reject(role, np.isnan(values), "a time of day")
        if (unclear := table.kept & ((values % 1 > 0) | (values < 0) | (values * step >= DAY))).any():
            raise table.error(
                role,
                unclear,
                "is unclear. Write times as 08:15, or name a column of numbers with "
                "--column hour=NAME (0-23) or --column interval=NAME (0-95).",
            )
        seconds = values * step
    table.skip(np.isnan(seconds), "no time of day")
    starts = np.unique(seconds[table.kept])
    hourly = not (starts % HOUR).any() and (clock or role != "interval")
    half_hourly = clock and not (starts % 1800).any() and len(starts) > 24
    span = 4 if hourly else 2 if half_hourly else 1
    table.note(f"a row covers {span * 15} minutes")
    return seconds, span
