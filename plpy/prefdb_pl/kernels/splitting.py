"""Cutting a track into trips, and marking the fixes that cannot be true."""

import numpy as np

from prefdb_pl.kernels.jit import F64, I64, Table, kernel, leaf
from prefdb_pl.kernels.roads import metres_between, metres_per_degree_east

STOP_S = 300.0
STOP_RADIUS_M = 50.0
MAX_SPEED = 70.0  # metres a second
MAX_JUMP_FIXES = 3


@leaf
def _apart(lon: F64, lat: F64, one: int, other: int) -> float:
    return metres_between(lon[one], lat[one], lon[other], lat[other], metres_per_degree_east(lat[one]))


@kernel
def length(lon: F64, lat: F64) -> float:
    metres = 0.0
    for fix in range(1, len(lon)):
        metres += _apart(lon, lat, fix - 1, fix)
    return metres


@kernel
def plausible(fixes: Table[F64]) -> I64:
    """The rows (longitude, latitude, time) that are on Earth and no jump.

    A jump is a few fixes, or some that stand still, cut off from the rest by steps that no car could make.
    """
    lon, lat, time = fixes[:, 0], fixes[:, 1], fixes[:, 2]
    kept = np.empty(len(fixes), np.int64)
    start = count = 0
    for fix in range(len(fixes) + 1):
        if fix < len(fixes) and not (abs(lon[fix]) <= 180 and abs(lat[fix]) <= 90):
            continue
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


@kernel
def split(lon: F64, lat: F64, time: F64) -> list[tuple[int, int]]:
    """The first and last fix of each trip. A stop or a silence of STOP_S ends one."""
    trips = []
    start = anchor = 0  # the vehicle has been near fix `anchor` ever since
    for fix in range(1, len(lon) + 1):
        ends = fix == len(lon) or time[fix] - time[fix - 1] > STOP_S
        if not ends and _apart(lon, lat, anchor, fix) <= STOP_RADIUS_M:
            continue
        if time[fix - 1] - time[anchor] >= STOP_S:
            arrival = anchor
            while _apart(lon, lat, arrival, fix - 1) > STOP_RADIUS_M / 3:
                arrival += 1
            if anchor > start:
                trips.append((start, arrival))
            start = fix - 1
        if ends:
            if fix - 1 > start:
                trips.append((start, fix - 1))
            start = fix
        anchor = fix
    return trips
