"""Finding the roads near a point: the one snapper, for routing and for matching."""

import math
from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from prefdb_pl.kernels.jit import F64, I64, Out, Table, kernel, leaf, step
from prefdb_pl.kernels.roads import METRES_PER_DEGREE, Roads, metres_per_degree_east

CELLS_PER_DEGREE = 1200.0
MAX_ROADS = 24
MAX_SNAP_M = 1000.0
_TIE_M = 0.01


class Nearby(NamedTuple):
    """Arcs near a point, each with its nearest place."""

    arc: Out[I64]
    offset: Out[F64]
    distance: Out[F64]


@step
def new_nearby() -> Nearby:
    return Nearby(np.empty(2 * MAX_ROADS, np.int64), np.empty(2 * MAX_ROADS), np.empty(2 * MAX_ROADS))


@leaf
def _cell(degrees: float) -> int:
    return math.floor(degrees * CELLS_PER_DEGREE)


@leaf
def _bucket(column: int, row: int, buckets: int) -> int:
    """Cells side by side in a row stay so, which spares the cache. `buckets` is a power of two."""
    return (column + (row * 2654435761 >> 7)) & (buckets - 1)


@kernel
def grid_entries(point: Table[F64], segments: I64, buckets: int) -> I64:
    """`bucket << 32 | first point`, at least once for every cell that each segment crosses."""
    entries = []
    for start in segments:
        lon, lat = point[start, 0], point[start, 1]
        east, north = point[start + 1, 0] - lon, point[start + 1, 1] - lat
        parts = 1 + _cell(max(abs(east), abs(north)))
        for part in range(parts):
            x0, x1 = _cell(lon + east * part / parts), _cell(lon + east * (part + 1) / parts)
            y0, y1 = _cell(lat + north * part / parts), _cell(lat + north * (part + 1) / parts)
            for column in range(min(x0, x1), max(x0, x1) + 1):
                for row in range(min(y0, y1), max(y0, y1) + 1):
                    entries.append(_bucket(column, row, buckets) << 32 | start)
    return np.array(entries, np.int64)


@leaf
def find_nearby(
    roads: Roads, lon: float, lat: float, radius: float, slack: float, connected: bool, found: Nearby
) -> int:
    """The arcs within `radius` metres, and within `slack` of the nearest. Returns their number."""
    east, point = metres_per_degree_east(lat), roads.point
    wide, high = radius / east, radius / METRES_PER_DEGREE
    count, reach = 0, radius
    for row in range(_cell(lat - high), _cell(lat + high) + 1):
        for column in range(_cell(lon - wide), _cell(lon + wide) + 1):
            bucket = _bucket(column, row, len(roads.first_cell) - 1)
            for entry in range(uint64(roads.first_cell[bucket]), uint64(roads.first_cell[bucket + 1])):
                start = uint64(roads.cell_point[entry])
                end = start + uint64(1)
                x, y = (point[start, 0] - lon) * east, (point[start, 1] - lat) * METRES_PER_DEGREE
                dx, dy = (point[end, 0] - lon) * east - x, (point[end, 1] - lat) * METRES_PER_DEGREE - y
                share = min(max(-(x * dx + y * dy) / (dx * dx + dy * dy + 1e-30), 0.0), 1.0)
                squared = (x + share * dx) ** 2 + (y + share * dy) ** 2
                if squared > reach * reach:
                    continue
                arc = int64(roads.point_arc[start])
                if connected and not (roads.connected[arc] or _twin_is_connected(roads, arc)):
                    continue
                distance = math.sqrt(squared)
                offset = (1 - share) * roads.offset[start] + share * roads.offset[end]
                count = _note(found, count, arc, offset, distance)
                reach = min(reach, distance + slack)
    return _with_twins(roads, found, count, reach)


@leaf
def _twin_is_connected(roads: Roads, arc: int) -> bool:
    return roads.twin[arc] >= 0 and roads.connected[roads.twin[arc]]


@leaf
def _note(found: Nearby, count: int, arc: int, offset: float, distance: float) -> int:
    """Keep each road's nearest place and, once the list is full, the nearest roads."""
    place = 0
    while place < count and found.arc[place] != arc:
        place += 1
    if place == MAX_ROADS:
        place = 0
        for other in range(count):
            if found.distance[other] > found.distance[place]:
                place = other
    if place == count or distance < found.distance[place]:
        found.arc[place], found.offset[place], found.distance[place] = arc, offset, distance
    return max(count, place + 1)


@leaf
def _with_twins(roads: Roads, found: Nearby, count: int, reach: float) -> int:
    kept = 0
    for place in range(count):
        if found.distance[place] <= reach:
            found.arc[kept], found.offset[kept] = found.arc[place], found.offset[place]
            found.distance[kept] = found.distance[place]
            kept += 1
    total = kept
    for place in range(kept):
        twin = roads.twin[found.arc[place]]
        if twin >= 0:
            found.arc[total], found.distance[total] = twin, found.distance[place]
            found.offset[total] = max(roads.length[twin] - found.offset[place], 0.0)
            total += 1
    return total


@leaf
def snap(roads: Roads, lon: float, lat: float, connected: bool, found: Nearby) -> int:
    """The arcs through the nearest point of any road: several at a junction, none beyond MAX_SNAP_M."""
    if not (abs(lon) <= 180 and abs(lat) <= 90):
        return 0
    for radius in (25.0, 100.0, 300.0, MAX_SNAP_M):
        count = find_nearby(roads, lon, lat, radius, _TIE_M, connected, found)
        if count:
            return count
    return 0
