"""Columns of times, in any usual spelling, as Unix seconds."""

import re
import warnings
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from dateutil import parser

from prefdb.readers.table import Floats, Table, to_numbers

HOUR, DAY = 3600, 86400

_EPOCH = datetime(1970, 1, 1)
_SPREADSHEET_EPOCH = 25569  # 1970-01-01, in a spreadsheet's days
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_CLOCK = (
    r"(?i)(?:T|\b)(?P<clock>\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s*[ap]\.?m\b\.?)?"
    r"(?:\s*(?:Z|UTC|GMT|[A-Z]{1,3}[SDE]T)\b)?(?:\s*[-+]\d\d?(?::?\d\d)?\b)?)"
)
# Abbreviations with one meaning; CST, IST and BST have several.
_ZONE_HOURS = {"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONES = {name: hours * HOUR for name, hours in _ZONE_HOURS.items()}


def read_times(table: Table, role: str = "time", track: Any = None) -> Floats:
    """Unix seconds, NaN where missing. `track` numbers the rows that follow one another in time."""
    return localize(table, role, *read_clock(table, role), track)


def read_clock(table: Table, role: str) -> tuple[Floats, Floats]:
    """Each time as its clock showed it, in seconds since 1970, and its offset from UTC, NaN if unstated."""
    if role == "time" and role not in table:
        role = "date"
    if role not in table:
        return np.full(len(table.frame), np.nan), np.full(len(table.frame), np.nan)
    column = table.frame[role]
    if column.dtype.kind == "M" and pa.types.is_timestamp(column.dtype.pyarrow_dtype):
        wall, offset = _typed(pa.array(column))
    else:
        wall, offset = parse_times(table, role, _with_date(table, role))
        table.reject(role, np.isnan(wall) & (column.astype("str") != "NA").to_numpy(), "a date and time")
    if re.search(r"(?<![a-z])(utc|gmt)(?!\s*[-+a-z])|(?-i:[a-z]U)tc$", table.source.columns.get(role, ""), re.I):
        offset = np.nan_to_num(offset)
    return wall, offset


def _with_date(table: Table, role: str) -> pd.Series:
    """A column's text, behind the date where that has a column of its own."""
    text = table.text(role)
    if role == "date" or "date" not in table:
        return text
    if "hour" in table.source.columns[role].lower():
        text = text.str.replace(r"^(\d\d?)$", r"\1:00", regex=True)
    if (bare := text.str.fullmatch(r"\d{1,6}([.,]\d+)?")).all():
        raise table.error(role, bare, "is unclear beside a column of dates. Write it as 08:15:00.")
    date = table.text("date").str.replace(r"[ T]00:00(:00)?(\.0*)?$", "", regex=True)
    return text.mask(text.str.match(r"\d\d?:\d\d") & date.notna(), date + " " + text)


def _typed(times: pa.Array) -> tuple[Floats, Floats]:
    ticks = times.cast(pa.int64()).to_numpy(zero_copy_only=False)
    return ticks / _PER_SECOND[times.type.unit], np.full(len(times), 0 if times.type.tz else np.nan)


def parse_times(table: Table, role: str, text: pd.Series) -> tuple[Floats, Floats]:
    """As `read_clock`, for any text that came from the column `role`."""
    sample = text.dropna()[:1000]
    if np.isfinite(to_numbers(sample)).sum() > len(sample) / 2:
        return _numeric(table, role, to_numbers(text))
    for zone in (None, "UTC"):
        try:  # a column wholly in ISO 8601, at a tenth of the cost
            pa.array(sample).cast(pa.timestamp("ns", zone))
            return _typed(pa.array(text).cast(pa.timestamp("ns", zone)))
        except pa.ArrowInvalid:
            continue
    # Dates and times of day repeat far more than whole times do, so each is parsed apart, once.
    text = text.str.replace("[\u00a0\u202f]", " ", regex=True)
    if sample.str.contains(r"\dT\d{4}").any():  # ISO 8601's basic format
        text = text.str.replace(r"T(\d\d)(\d\d)(\d\d)", r"T\1:\2:\3", regex=True)
    seconds, offset = clock_times(text)
    dates = text.str.replace(_CLOCK, " ", regex=True).str.strip(" ,")
    codes, distinct = pd.factorize(dates)
    return np.append(_dates(table, role, pd.Series(distinct), codes), np.nan)[codes] + seconds, offset


def clock_times(text: pd.Series, absent: float = 0) -> tuple[Floats, Floats]:
    """The first time of day in each text, in seconds, and its offset from UTC."""
    codes, clocks = pd.factorize(text.astype(pd.ArrowDtype(pa.large_string())).str.extract(_CLOCK)["clock"])
    parsed = np.array([*map(_clock_time, clocks), (absent, np.nan)])
    return parsed[codes, 0], parsed[codes, 1]


def _clock_time(clock: str) -> tuple[float, float]:
    # dateutil would read GMT+1 the POSIX way, as one hour behind.
    clock = re.sub(r"(UTC|GMT)\s*(?=[-+])", "", clock.upper())
    midnight = clock.startswith("24:00")
    if (time := _parse("00" + clock[2:] if midnight else clock, _EPOCH)) is None:
        return np.nan, np.nan
    offset = time.utcoffset()
    seconds = (time.replace(tzinfo=None) - _EPOCH).total_seconds() + DAY * midnight
    return seconds, np.nan if offset is None else offset.total_seconds()


def _parse(text: str, default: datetime) -> datetime | None:
    with warnings.catch_warnings(action="error"):  # an unknown zone is only a warning
        try:
            return parser.parse(text, default=default, tzinfos=_ZONES)
        except (ValueError, OverflowError, Warning):
            return None


def _dates(table: Table, role: str, dates: pd.Series, codes: Any) -> Floats:
    """Distinct dates as seconds. Those like 01/02/2024 take the one order that reads most of them."""
    short = dates.str.fullmatch(r"\d\d?[-/. ]+\d\d?[-/. ]+(\d\d|\d{4})\.?").to_numpy()
    seconds = np.full(len(dates), np.nan)
    for i in np.flatnonzero(~short):
        if (date := _parse(dates[i], datetime.min)) and date.year > 1 and not date.tzinfo:
            seconds[i] = (date - _EPOCH).total_seconds()
    if not short.any():
        return seconds
    digits, readings = dates[short].str.replace(r"\D+", " ", regex=True).str.strip(), {}
    for order in [table.options.date_order] if table.options.date_order else ["dmy", "mdy", "ymd"]:
        layout = " ".join(f"%{part}" for part in order)
        long, brief = (pd.to_datetime(digits, format=f, errors="coerce") for f in (layout.replace("y", "Y"), layout))
        readings[order] = (brief.fillna(long) - _EPOCH).dt.total_seconds().to_numpy()
    # An order that alone reads some date is in the running, however few it reads: the column may be mixed.
    most = max(readings, key=lambda order: np.isfinite(readings[order]).sum())
    read = np.isfinite(readings[most])
    for order, other in readings.items():
        rival = np.isfinite(other[read]).all() or np.isfinite(other[~read]).any()
        if rival and (differs := np.isfinite(other) & (other != readings[most])).any():
            where = codes == np.flatnonzero(short)[np.argmax(differs)]
            choice = f"--date-order {most} or --date-order {order}"
            raise table.error(role, where, f"is ambiguous: the order of day and month is unclear. Give {choice}.")
    table.note(f"dates are in {most} order")
    seconds[short] = readings[most]
    return seconds


def _numeric(table: Table, role: str, values: Floats) -> tuple[Floats, Floats]:
    unit, typical, unstated = table.options.time_unit, np.nanmedian(values), np.full(len(values), np.nan)
    for layout, scale in (("%Y%m%d", 1), ("%Y%m%d%H%M", 1e4), ("%Y%m%d%H%M%S", 1e6)):
        if not unit and 19700101 <= typical / scale < 21000101:
            digits = pd.Series(values).map("{:.0f}".format)
            return (
                pd.to_datetime(digits, format=layout, errors="coerce") - _EPOCH
            ).dt.total_seconds().to_numpy(), unstated
    if not unit and np.nanmin(values) > 32874 and np.nanmax(values) < 54789:  # 1990 to 2050, as days
        raise table.error(role, values > 0, "may be a spreadsheet date or seconds. Give --time-unit days or s.")
    if table.frame[role][:1000].astype("str").str.fullmatch(r"\d[.,]\d{1,5}E\+\d\d").all():
        raise table.error(role, values > 0, "was rounded by a spreadsheet. Export the column with all its digits.")
    if unit == "days":
        return np.round((values - _SPREADSHEET_EPOCH) * DAY, 3), unstated
    unit = unit or next((u for u, scale in _PER_SECOND.items() if typical / scale < 1e11), "ns")
    table.note(f"numeric times are Unix time in {unit}")
    return to_seconds(values, unit), np.zeros(len(values))


def to_seconds(values: Floats, unit: str | None = None) -> Floats:
    """Unix times as seconds; NaN outside the years 1900 to 2200. With no unit, each value's size tells."""
    seconds = values / (_PER_SECOND[unit] if unit else 1e3 ** np.digitize(values, [1e11, 1e14, 1e17]))
    return np.where((seconds > -2.2e9) & (seconds < 7.2e9), seconds, np.nan)


def localize(table: Table, role: str, wall: Floats, offset: Floats, track: Any = None) -> Floats:
    """Clock times as Unix seconds. Those with no offset are in the zone of the options."""
    utc = wall - offset
    local = np.flatnonzero(np.isnan(offset) & np.isfinite(wall))
    if not len(local):
        return utc
    zone = table.options.file_timezone or table.options.timezone
    table.note(f"times with no zone are in {zone}")
    # Clocks change on a whole minute, so minutes are enough, and there are few.
    codes, minutes = pd.factorize(wall[local] // 60 * 60)
    index = pd.DatetimeIndex(minutes.astype("datetime64[s]"))
    early, late = np.sort(
        [
            index.tz_localize(zone, np.full(len(index), summer), pd.Timedelta(hours=1)).as_unit("s").asi8 - minutes
            for summer in (True, False)
        ],
        axis=0,
    )
    utc[local] = wall[local] + early[codes]
    repeat = np.zeros(len(wall))
    repeat[local] = (late - early)[codes]
    if repeat.any():
        track = np.zeros(len(wall)) if track is None else track
        affected = np.flatnonzero(np.isin(track, track[repeat > 0]) & np.isfinite(wall))
        for _, rows in pd.Series(affected).groupby(track[affected]):
            second = _second_pass(wall, repeat, rows.to_numpy())
            utc[second] += repeat[second]
    return utc


def _second_pass(wall: Floats, repeat: Floats, rows: Any) -> list[int]:
    """The rows of one track that fall in the second pass of an hour that the clocks repeat.

    That pass starts where the track's clock steps back, or else after its longest gap.
    """
    if np.sign(np.diff(wall[rows])).sum() < 0:
        rows = rows[::-1]
    clock = np.concatenate([[-1e12], wall[rows], [1e13]])
    second: list[int] = []
    for start, end in np.flatnonzero(np.diff(repeat[rows] > 0, prepend=False, append=False)).reshape(-1, 2):
        steps = np.diff(clock[start : end + 2])
        back = steps.min() < -60 or (steps.min() == 0 and end - start == 2)
        second += rows[start + (steps.argmin() if back else steps.argmax()) : end].tolist()
    return second
