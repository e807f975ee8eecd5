"""An import of weather."""

from pathlib import Path
from typing import Any

import pandas as pd

from prefdb import network, progress
from prefdb.database import Connection, Database, value
from prefdb.readers.options import Reading, ReadOptions
from prefdb.readers.times import DAY
from prefdb.readers.weather import read_weather
from prefdb.trips.store import store_skipped_rows

_COLUMNS = ["time", "until", "temperature_c", "precipitation_mm", "weather"]


def import_weather(db: Database | None, path: Path, options: ReadOptions, dry_run: bool) -> dict[str, Any]:
    reading, options = Reading(), network.on_any_map(db, options)
    periods = read_weather(path, options, reading)
    periods["until"] = _ends(periods, options.file_timezone or options.timezone)
    result = {
        "periods": len(periods),
        "from": periods["time"].min().isoformat(),
        "until": periods["until"].max().isoformat(),
        "weather": periods["weather"].fillna("unknown").value_counts().to_dict(),
    }
    if dry_run or not db:
        progress.say(reading.describe())
    else:
        with db.writer() as conn, conn.transaction():
            _store(conn, periods)
            store_skipped_rows(conn, reading)
            result["trips_with_weather"] = value(conn, "SELECT count(*) FROM trip, _weather_at(started_at)")
    return result | {"skipped_rows": reading.skipped_counts()}


def _ends(periods: pd.DataFrame, zone: str) -> pd.Series:
    """A day has 23 or 25 hours when the clocks change, unless the file keeps one offset all year."""
    start = periods["time"]
    end = start + pd.to_timedelta(periods["duration_s"], unit="s")
    if (periods["duration_s"] < DAY).any():
        return end
    wall = start.dt.tz_convert(zone).dt.tz_localize(None)
    if (wall == wall.dt.normalize()).all():
        midnight = (wall + pd.Timedelta(days=1)).dt.tz_localize(zone, "NaT", nonexistent="shift_forward")
        end = midnight.dt.tz_convert("UTC").fillna(end)
    following = start.shift(-1)
    return following.where((following - start).between(*pd.to_timedelta([23, 25], unit="h")), end)


def _store(conn: Connection, periods: pd.DataFrame) -> None:
    """A value that the file lacks stays as it was, so temperature and rain may come in two files."""
    conn.execute("CREATE TEMP TABLE incoming (LIKE weather) ON COMMIT DROP")
    with conn.cursor().copy(f"COPY incoming ({', '.join(_COLUMNS)}) FROM STDIN (FORMAT csv)") as copy:
        copy.write(periods[_COLUMNS].to_csv(header=False, index=False))
    conn.execute("""
        INSERT INTO weather AS old SELECT * FROM incoming
        ON CONFLICT (time, until) DO UPDATE
        SET temperature_c = coalesce(excluded.temperature_c, old.temperature_c),
            precipitation_mm = coalesce(excluded.precipitation_mm, old.precipitation_mm),
            weather = coalesce(excluded.weather, old.weather);
        SELECT _analyze('weather')""")
