"""Cutting a track into trips, and choosing the fixes to match."""

import numpy as np

from prefdb_pl.kernels.jit import F64, I64, Table, kernel, leaf, step
from prefdb_pl.kernels.roads import metres_between, metres_per_degree_east

STOP_S = 300.0
STOP_RADIUS_M = 50.0
MAX_SILENCE_S = 1800.0
SPACING_M = 20.0  # moving less than this says more about noise than about the road
MAX_SPEED = 70.0  # metres a second
MAX_JUMP_FIXES = 3


@leaf
def _apart(lon: F64, lat: F64, one: int, other: int) -> float:
    return metres_between(lon[one], lat[one], lon[other], lat[other], metres_per_degree_east(lat[one]))


@kernel
def length(lon: F64, lat: F64, fixes: I64) -> float:
    metres = 0.0
    for place in range(1, len(fixes)):
        metres += _apart(lon, lat, fixes[place - 1], fixes[place])
    return metres


@kernel
def check(fixes: Table[F64]) -> tuple[bool, bool, float]:
    """Whether rows of longitude, latitude and time are all on Earth, whether in order, and the latest time."""
    on_earth, ordered, latest = True, True, 0.0
    for lon, lat, time in fixes:
        on_earth &= abs(lon) <= 180 and abs(lat) <= 90
        ordered &= not time < latest
        latest = time if time > latest else latest
    return on_earth, ordered, latest


@kernel
def cut(fixes: Table[F64]) -> tuple[I64, Table[F64], list[tuple[int, int]]]:
    """The rows that can be true, their three columns, and the first and last of them in each trip."""
    kept = _plausible(fixes)
    columns = np.empty((3, len(kept)))
    for place, fix in enumerate(kept):
        columns[0, place], columns[1, place], columns[2, place] = fixes[fix]
    return kept, columns, _split(columns[0], columns[1], columns[2])


@step
def _plausible(fixes: Table[F64]) -> I64:
    """The rows that are no jump.

    A jump is a few fixes, or some that stand still, cut off from the rest by steps that no car could make.
    """
    lon, lat, time = fixes[:, 0], fixes[:, 1], fixes[:, 2]
    kept = np.empty(len(fixes), np.int64)
    start = count = 0
    for fix in range(len(fixes) + 1):
        last = kept[count - 1] if count > start else -1
        if last >= 0 and (fix == len(fixes) or _apart(lon, lat, last, fix) > _reach(time[fix] - time[last])):
            few = count - start <= MAX_JUMP_FIXES or _apart(lon, lat, kept[start], last) < STOP_RADIUS_M
            if few and 2 * (count - start) < len(fixes):
                count = start
            start = count
        if fix < len(fixes):
            kept[count] = fix
            count += 1
    return kept[:count]


@leaf
def _reach(seconds: float) -> float:
    """With room for GPS noise, and for clocks that only show minutes."""
    return STOP_RADIUS_M + MAX_SPEED * (seconds if seconds != 0 else 60)


@step
def _split(lon: F64, lat: F64, time: F64) -> list[tuple[int, int]]:
    """The first and last fix of each trip. A stop of STOP_S ends one, and so does a silence."""
    trips, silence = [], _silence(time)
    start = anchor = 0  # the vehicle has been near fix `anchor` ever since
    for fix in range(1, len(lon) + 1):
        ends = fix == len(lon) or time[fix] - time[fix - 1] > silence
        if not ends and _stays(lon, lat, time, anchor, fix):
            continue
        if time[fix - 1] - time[anchor] >= STOP_S:
            arrival, departure, middle = anchor, fix - 1, _most_central(lon, lat, anchor, fix)
            while _apart(lon, lat, arrival, middle) > STOP_RADIUS_M / 3:
                arrival += 1
            while _apart(lon, lat, departure, middle) > STOP_RADIUS_M / 3:
                departure -= 1
            if _left(lon, lat, start, anchor, middle):
                trips.append((start, arrival))
            start = departure
        if ends:
            if _left(lon, lat, start, fix, start):
                trips.append((start, fix - 1))
            start = fix
        anchor = fix
    return trips


@step
def _silence(time: F64) -> float:
    """The longest wait for a fix within a trip: more for a device that reports only every few minutes."""
    waits = time[1:] - time[:-1]
    if not (waits > STOP_S).any():
        return STOP_S
    usual = waits[(waits > 0) & (waits <= MAX_SILENCE_S)]
    return min(max(STOP_S, 2.5 * np.median(usual)), MAX_SILENCE_S) if len(usual) else STOP_S


@leaf
def _stays(lon: F64, lat: F64, time: F64, anchor: int, fix: int) -> bool:
    """Whether a fix is near the anchor, or one soon after it is: noise does not end a stop."""
    for later in range(fix, min(fix + MAX_JUMP_FIXES, len(lon))):
        if later > fix and not time[later] - time[fix] <= 60:
            break
        if _apart(lon, lat, anchor, later) <= STOP_RADIUS_M:
            return True
    return False


@leaf
def _left(lon: F64, lat: F64, start: int, end: int, place: int) -> bool:
    """Whether any of these fixes is away from the place."""
    fix = start
    while fix < end and _apart(lon, lat, fix, place) <= STOP_RADIUS_M:
        fix += 1
    return fix < end


@leaf
def _most_central(lon: F64, lat: F64, start: int, end: int) -> int:
    x, y = lon[start:end].mean(), lat[start:end].mean()
    central, least, east = start, np.inf, metres_per_degree_east(y)
    for fix in range(start, end):
        away = metres_between(lon[fix], lat[fix], x, y, east)
        if away < least:
            central, least = fix, away
    return central


@kernel
def spaced(lon: F64, lat: F64) -> I64:
    """One fix for each bunch, and the ends of a moving car. A standing one's are one bunch, outliers and all."""
    chosen = np.empty(len(lon) + 2, np.int64)
    count = start = 0
    while start < len(lon):
        x, y, east, end = lon[start], lat[start], metres_per_degree_east(lat[start]), start + 1
        for fix in range(end, len(lon)):
            away = metres_between(lon[fix], lat[fix], x, y, east)
            if away < SPACING_M:
                end = fix + 1
                x, y = x + (lon[fix] - x) / (end - start), y + (lat[fix] - y) / (end - start)
            elif away > 1.5 * STOP_RADIUS_M or fix - end >= min(end - start, MAX_JUMP_FIXES):
                break
        central = _most_central(lon, lat, start, end)
        if start == 0 and central > 0 and _moves(lon, lat, start, end):
            chosen[count], count = 0, count + 1
        chosen[count], count = central, count + 1
        if end == len(lon) and central < end - 1 and _moves(lon, lat, start, end):
            chosen[count], count = end - 1, count + 1
        start = end
    return chosen[:count]


@leaf
def _moves(lon: F64, lat: F64, start: int, end: int) -> bool:
    """Whether the two halves of a bunch lie apart."""
    half = (start + end) // 2
    return _apart(lon, lat, _most_central(lon, lat, start, half), _most_central(lon, lat, half, end)) > SPACING_M / 3
