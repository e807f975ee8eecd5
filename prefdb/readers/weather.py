"""Hourly or daily weather from plain tables, NOAA's Local Climatological Data (LCD) and Open-Meteo."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from prefdb.readers.columns import WEATHER, plain_name
from prefdb.readers.options import Reading, ReadOptions
from prefdb.readers.table import Floats, Table, open_table, to_numbers
from prefdb.readers.times import DAY, HOUR, localize, read_clock

# In rising order of effect on driving: a period gets the worst that was reported in it.
KINDS = ["clear", "fog", "rain", "snow"]
_CLEAR, _RAIN, _SNOW = map(KINDS.index, ["clear", "rain", "snow"])
_WORDS = [  # in English and in METAR
    r"clear|sun|cloud|overcast|fair|dry|haz[ey]|mist|(?:br|hz|fu)\b",
    r"fog|fg\b",
    r"rain|drizzle|shower|thunder|hail|\b(?:fz|sh|ts)*(?:ra|dz|gr|gs)\b",
    r"snow|sleet|blizzard|\b(?:bl|dr|sh|ts|ra)*(?:sn|sg|pl)(?:ra)?\b",
]
_WMO_CODES = [range(4), (45, 48), (*range(51, 68), 80, 81, 82, 95, 96, 99), (*range(71, 78), 85, 86)]
_CELSIUS = {"c": (0, 1), "f": (32, 5 / 9), "k": (273.15, 1)}  # zero and scale
_CELSIUS |= {"celsius": _CELSIUS["c"], "fahrenheit": _CELSIUS["f"], "kelvin": _CELSIUS["k"]}
_MILLIMETRES = {"mm": 1, "cm": 10, "in": 25.4, "inch": 25.4, "inches": 25.4}
_LCD_DAILY = {
    "temperature_c": "daily_temperature",
    "precipitation_mm": "daily_precipitation",
    "weather": "daily_weather",
}


def read_weather(path: Path, options: ReadOptions, reading: Reading) -> pd.DataFrame:
    """A row per hour or day: time (its start, UTC), duration_s, temperature_c, precipitation_mm, weather."""
    table = open_table(path, WEATHER, options, reading)
    lcd = "report_type" in table and "lcd_pressure" in table
    lcd_daily = lcd and _prepare_lcd(table)
    open_meteo = _prepare_open_meteo(table)
    wall, offset = read_clock(table, "time")
    table.skip(np.isnan(wall), "no time")
    if lcd:
        offset = np.full(len(wall), _standard_offset(table, wall))
    elif open_meteo is not None:
        offset = np.where(np.isnan(offset), open_meteo, offset)
    utc = localize(table, "time", wall, offset)
    daily = lcd_daily or _is_daily(table, wall, utc)
    temperature, precipitation = _temperature(table), _precipitation(table)
    values = pd.DataFrame({"temperature": temperature, "precipitation": precipitation, "kind": _kinds(table)})
    table.skip(values.isna().all(axis=1).to_numpy(), "no weather values")
    into = wall % (DAY if lcd_daily else HOUR)
    values["time"], values["start"] = utc, utc - into
    if lcd and not daily:  # a report describes the hour that it ends
        values["start"] -= HOUR * (into == 0)
    values["snowfall"] = table.numbers("snowfall") > 0
    # Rows for one instant are repeats or other stations, so they are averaged before amounts are summed.
    rules = {"temperature": "mean", "precipitation": "mean", "kind": "max", "snowfall": "max"}
    instants = values[table.kept].groupby(["start", "time"]).agg(rules).groupby("start")
    periods = instants.agg(rules)
    # LCD amounts run from the last hourly report.
    periods["precipitation"] = instants["precipitation"].max() if lcd else instants["precipitation"].sum(min_count=1)
    if open_meteo is not None and not daily:  # its amounts are those of the hour before
        amounts = ["precipitation", "snowfall"]
        periods[amounts] = periods[amounts].reindex(periods.index + HOUR).to_numpy(float)
    table.note("a row per day" if daily else "a row per hour")
    return pd.DataFrame(
        {
            "time": pd.to_datetime(periods.index.to_numpy().round().astype(np.int64), unit="s", utc=True),
            "duration_s": DAY if daily else HOUR,
            "temperature_c": periods["temperature"].to_numpy().round(2),
            "precipitation_mm": periods["precipitation"].to_numpy().round(3),
            "weather": pd.Series(_names(periods, assume_clear=lcd), dtype=object),
        }
    )


def _prepare_lcd(table: Table) -> bool:
    """Keep the hourly reports, or the daily ones if there are no others, and say whether they are daily."""
    table.note("NOAA Local Climatological Data, in local standard time")
    frame, report = table.frame, table.text("report_type")
    if daily := report.isin(["SOD", "SOM"]).all():
        for role, other in _LCD_DAILY.items():
            frame[role], table.source.columns[role] = table.text(other), table.source.columns.get(other, role)
    table.kept &= (report == "SOD" if daily else ~report.isin(["SOD", "SOM"])).to_numpy()
    for role in ("temperature_c", "precipitation_mm", "lcd_pressure"):  # s marks a suspect value
        frame[role] = table.text(role).str.rstrip("s").replace(["M", "*", ""], None)
    if (routine := report == "FM-15").any():  # the other reports' amounts cover other spans
        frame["precipitation_mm"] = frame["precipitation_mm"].where(routine)
    # Both editions have the same column names, but inches of mercury cannot be taken for hectopascals.
    if np.isfinite(pressure := to_numbers(frame["lcd_pressure"])).any():
        units = "imperial" if np.nanmedian(pressure) < 100 else "metric"
        table.options = dataclasses.replace(table.options, units=units)
    return bool(daily)


def _standard_offset(table: Table, wall: Floats) -> float:
    """The station's offset from UTC: by the UTC times that its reports quote, or else the zone's in winter."""
    quoted = table.text("lcd_report").str.extract(r"\b\d\d(\d\d)(\d\d)Z\b").astype(float).to_numpy() @ [HOUR, 60]
    if np.isfinite(offsets := (wall - quoted + DAY / 2) % DAY - DAY / 2).any():
        return round(np.nanmedian(offsets) / 900) * 900
    zone = table.options.file_timezone or table.options.timezone
    year = pd.Timestamp(np.nanmedian(wall), unit="s").year
    return min(pd.Timestamp(year, month, 1, 12, tz=zone).utcoffset().total_seconds() for month in (1, 7))


def _prepare_open_meteo(table: Table) -> float | None:
    """The offset from UTC in Open-Meteo's preamble, NaN if that was cut off; None for other files."""
    stated = [
        below[row.index("utc_offset_seconds")]
        for row, below in zip(table.titles, table.titles[1:], strict=False)
        if "utc_offset_seconds" in row[: len(below)]
    ]
    names = map(plain_name, [*table.source.columns.values(), *table.source.ignored])
    if not stated and not any(name.endswith(("2m", "10m")) for name in names):
        return None
    table.note("Open-Meteo")
    # A download of both kinds has its daily table, with other columns, below the hourly one.
    time = table.text("time")
    below = ((time == "time") & time.shift(-1).str.fullmatch(r"[\d-]{10}")).cummax().to_numpy()
    table.skip(below, "in a second table")
    return float(to_numbers(pd.Series([*stated, None], dtype="str"))[0])


def _is_daily(table: Table, wall: Floats, utc: Floats) -> bool:
    """Dates alone, or nothing but midnights."""
    clock = pd.to_datetime(utc[table.kept], unit="s", utc=True).tz_convert(table.options.timezone)
    if (wall[table.kept] % DAY).any() and (clock.hour + clock.minute).any():
        return False
    return bool(table.kept.sum() > 1 or not table.text("time").str.contains(":").any())


def _temperature(table: Table) -> Floats:
    def celsius(role: str) -> Floats:
        if role not in table:
            return np.full(len(table.frame), np.nan)
        zero, scale = table.unit(role, _CELSIUS, "c", "f")
        values = (table.numbers(role) - zero) * scale
        impossible = (values < -90) | (values > 60)  # such as -9999, for no reading
        if impossible.any() and not (np.isfinite(values) & ~impossible).any():
            raise table.error(role, impossible, "is no air temperature. Put its unit in the column's name.")
        return np.where(impossible, np.nan, values)

    if "temperature_c" in table:
        return celsius("temperature_c")
    return (celsius("temperature_min") + celsius("temperature_max")) / 2


def _precipitation(table: Table) -> Floats:
    if "precipitation_mm" not in table:
        return np.full(len(table.frame), np.nan)
    table.frame["precipitation_mm"] = table.text("precipitation_mm").replace("T", "0")  # a trace
    values = table.numbers("precipitation_mm") * table.unit("precipitation_mm", _MILLIMETRES, "mm", "in")
    return np.where((values >= 0) & (values < 999), values, np.nan)


def _kinds(table: Table) -> Floats:
    """Positions in KINDS, NaN where nothing known was reported."""
    text, kinds = table.text("weather"), np.full(len(table.frame), np.nan)
    # Services number their conditions in many ways, so only a column of WMO codes is read as numbers.
    wmo = plain_name(table.source.columns.get("weather", "")) in ("weathercode", "wmocode")
    codes = to_numbers(text) if wmo else kinds.copy()
    for kind, (words, numbers) in enumerate(zip(_WORDS, _WMO_CODES, strict=True)):
        kinds[text.str.contains(words, case=False).to_numpy() | np.isin(codes, numbers)] = kind
    if (unknown := text.notna().to_numpy() & np.isnan(kinds)).any():
        table.note(f"{unknown.sum()} weather values such as {text[unknown].iloc[0]!r} are unknown; amounts decide")
    return kinds


def _names(periods: pd.DataFrame, assume_clear: bool) -> list[Any]:
    """What was reported, or else what the amounts imply. LCD reports nothing when the weather is clear."""
    amount, kind = periods["precipitation"], periods["kind"]
    if assume_clear:  # mist alone says nothing of the hour's rain
        kind = kind.where(kind != _CLEAR)
    implied = np.select(
        [
            periods["snowfall"] > 0,
            (amount > 0) & (periods["temperature"] <= 0),
            amount > 0,
            (amount == 0) | assume_clear,
        ],
        [_SNOW, _SNOW, _RAIN, _CLEAR],
        np.nan,
    )
    return [KINDS[int(k)] if k >= 0 else None for k in np.where(kind.isna(), implied, kind)]
