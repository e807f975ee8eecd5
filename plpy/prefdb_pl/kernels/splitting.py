"""Cutting a track into trips, and marking the fixes that cannot be true."""

import numpy as np

from prefdb_pl.kernels.jit import F64, Bool, kernel, leaf
from prefdb_pl.kernels.roads import metres_between, metres_per_degree_east

STOP_S = 300.0
STOP_RADIUS_M = 50.0
MAX_SPEED = 70.0  # metres a second
MAX_JUMP_FIXES = 3


@leaf
def _apart(lon: F64, lat: F64, one: int, other: int) -> float:
    return metres_between(lon[one], lat[one], lon[other], lat[other], metres_per_degree_east(lat[one]))


@kernel
def plausible(lon: F64, lat: F64, time: F64) -> Bool:
    """False for a jump: a few fixes cut off from the rest by steps that no car could make."""
    keep = np.ones(len(lon), np.bool_)
    start = 0
    for fix in range(1, len(lon) + 1):
        if fix == len(lon) or _apart(lon, lat, fix - 1, fix) > STOP_RADIUS_M + MAX_SPEED * (
            time[fix] - time[fix - 1]
        ):
            if fix - start <= MAX_JUMP_FIXES and 2 * (fix - start) < len(lon):
                keep[start:fix] = False
            start = fix
    return keep


@kernel
def split(lon: F64, lat: F64, time: F64, gap: float) -> list[tuple[int, int]]:
    """The first and last fix of each trip. A stop of STOP_S, or a silence longer than `gap`, ends one."""
    trips = []
    start = anchor = 0  # the vehicle has been near fix `anchor` ever since
    for fix in range(1, len(lon) + 1):
        ends = fix == len(lon) or time[fix] - time[fix - 1] > gap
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
