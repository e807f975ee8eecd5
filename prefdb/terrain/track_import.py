"""Tracks from files into an area: cut at gaps and at its edge, thinned, and stored once."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pyproj
import shapely
from numpy.typing import NDArray

from prefdb import progress
from prefdb.database import Connection, Database
from prefdb.errors import PrefdbError
from prefdb.readers.options import Reading, ReadOptions
from prefdb.readers.tracks import Track, read_tracks
from prefdb.readers.weather import read_weather
from prefdb.terrain.areas import Area, find_area
from prefdb.terrain.grid import Grid
from prefdb.units import METRES_PER_DEGREE

_GAP_S = 1800
_GAP_M = 300  # after a shorter step, a long silence was a rest
_NIGHT_S = 6 * 3600
_TOP_SPEED = 45.0  # m/s; no skier holds it, so a faster step is a bad fix
_MOVING = 0.2  # m/s
_SPACING_M = 10
_SHORTEST_M = 50
_GLOBE = pyproj.Geod(ellps="WGS84")


def import_tracks(
    db: Database, name: str, paths: Sequence[Path], options: ReadOptions, weather: Path | None = None
) -> dict[str, Any]:
    reading, outcomes, points, keys = Reading(), Counter[str](), 0, []
    with db.writer() as conn, conn.transaction(), progress.step("Reading tracks"):
        area = find_area(conn, name)
        grid, (west, south, east, north) = Grid.stored(area), area.bounds
        options = replace(options, timezone=area.timezone, bounds=(west, south, east, north))
        known = {key for (key,) in conn.execute("SELECT key FROM terrain_track WHERE area_id = %s", [area.id])}
        columns = "area_id, key, part, external_id, driver, started_at, ended_at, speed_kmh, geom"
        with conn.cursor().copy(f"COPY terrain_track ({columns}) FROM STDIN") as copy:
            for track in read_tracks(paths, options, reading):
                points += len(track.lon)
                keys.append(track.key)
                if track.key in known:
                    outcomes["already_imported"] += 1
                    continue
                inside = _inside(grid, track)
                parts = list(_parts(track, inside))
                for number, part in enumerate(parts):
                    copy.write_row((area.id, track.key, number, track.external_id, track.driver, *part))
                    known.add(track.key)
                outcomes["stored" if parts else "too_short" if inside.any() or not inside.size else "off_map"] += 1
        if outcomes.keys() == {"off_map"}:
            raise PrefdbError(
                f"None of the tracks is in {name!r}, at {west:.4f},{south:.4f},{east:.4f},{north:.4f}. Check the area."
            )
        if weather:
            _set_weather(conn, area, keys, weather, reading)
    return {
        "tracks": outcomes.total(),
        "points": points,
        "stored": outcomes.pop("stored", 0),
        "skipped": dict(outcomes),
        "skipped_rows": reading.skipped_counts(),
    }


def _set_weather(conn: Connection, area: Area, keys: list[bytes], path: Path, reading: Reading) -> None:
    """Give each track the file's weather at its middle. The table of weather serves one place only."""
    periods = read_weather(path, ReadOptions(timezone=area.timezone), reading).sort_values("time")
    query = """SELECT id, extract(epoch FROM started_at + (ended_at - started_at) / 2)::float8 FROM terrain_track
               WHERE area_id = %s AND key = ANY(%s) AND started_at IS NOT NULL"""
    found: NDArray[Any] = np.array(conn.execute(query, [area.id, keys]).fetchall()).reshape(-1, 2)
    ids, middles = found[:, 0], found[:, 1]
    starts = periods["time"].dt.as_unit("s").astype(int).to_numpy()
    place = np.searchsorted(starts, middles, side="right") - 1
    covered = (place >= 0) & (middles < np.r_[starts + periods["duration_s"], 0][place])
    if not covered.any():
        raise PrefdbError(f"{path} covers the time of none of the tracks. Give the weather of their days.")
    values = periods[["temperature_c", "precipitation_mm"]].to_numpy(float)[place[covered]]
    conn.execute(
        """UPDATE terrain_track t SET temperature_c = nullif(w.temperature, 'NaN'), precipitation_mm = nullif(w.rain, 'NaN')
           FROM unnest(%s::int8[], %s::float8[], %s::float8[]) w (id, temperature, rain) WHERE t.id = w.id""",
        [ids[covered].astype(int).tolist(), *values.T.tolist()],
    )


def _inside(grid: Grid, track: Track) -> NDArray[np.bool_]:
    with np.errstate(invalid="ignore"):
        column, row = grid.cells_of(track.lon, track.lat)
    return (column >= 0) & (column < grid.width) & (row >= 0) & (row < grid.height)


def _steps(fixes: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Metres and seconds between rows of longitude, latitude and time."""
    return _GLOBE.inv(*fixes[:-1, :2].T, *fixes[1:, :2].T)[2], np.diff(fixes[:, 2])


def _jumps(metres: NDArray[Any], seconds: NDArray[Any]) -> NDArray[np.bool_]:
    """Fixes that carry one time have no speed, and a drawn track's made-up times may all be too fast."""
    speeds = np.where(seconds > 0, metres / np.maximum(seconds, 1), 0)
    return speeds > max(_TOP_SPEED, 5 * float(np.median(speeds)) if len(speeds) > 2 else np.inf)


def _parts(track: Track, inside: NDArray[np.bool_]) -> Iterator[tuple[Any, ...]]:
    if inside.sum() < 2:
        return
    fixes = np.column_stack([track.lon, track.lat, track.time, inside])
    jumps = _jumps(*_steps(fixes))
    fixes = fixes[~(np.r_[True, jumps] & np.r_[jumps, True])]  # a lone fix, far from both its neighbours
    metres, seconds = _steps(fixes)
    cuts = _jumps(metres, seconds) | (seconds > _NIGHT_S) | (seconds > _GAP_S) & (metres > _GAP_M)
    for run in np.split(fixes, np.flatnonzero(cuts | (np.diff(fixes[:, 3]) != 0)) + 1):
        if len(run) > 1 and run[0, 3]:
            run = _thinned(run)
            metres, seconds = _steps(run)
            if metres.sum() >= _SHORTEST_M:
                moving = (seconds > 0) & (metres > _MOVING * seconds)
                speed = 3.6 * metres[moving].sum() / seconds[moving].sum() if moving.any() else None
                times = run[run[:, 2] >= 0, 2]  # receivers with no clock write dates before 1970
                span = [datetime.fromtimestamp(time, UTC) for time in times[[0, -1]]] if len(times) else [None, None]
                line = shapely.set_srid(shapely.linestrings(run[:, :2]), 4326)
                yield *span, speed, shapely.to_wkb(line, hex=True, include_srid=True)


def _thinned(fixes: NDArray[Any]) -> NDArray[Any]:
    """Without the jitter of a receiver that is nearly still, which would count as distance."""
    metres = (fixes[:, :2] * (np.cos(np.radians(fixes[0, 1])), 1) * METRES_PER_DEGREE) @ (1, 1j)
    kept, places = [0], metres.tolist()
    for place in range(1, len(places) - 1):
        if abs(places[place] - places[kept[-1]]) >= _SPACING_M:
            kept.append(place)
    return fixes[[*kept, -1]]
