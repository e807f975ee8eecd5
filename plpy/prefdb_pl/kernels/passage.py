"""What a match says about its trip: how much it explains, and how long each arc took."""

import numpy as np

from prefdb_pl.kernels.jit import F32, F64, I64, U32, Table, kernel, step
from prefdb_pl.kernels.lines import locate
from prefdb_pl.kernels.matching import RADIUS_M
from prefdb_pl.kernels.roads import Moves, Roads, metres_between, metres_per_degree_east, move_onto
from prefdb_pl.kernels.snapping import find_nearby, new_nearby

STUB_M = 5.0  # less than this of a first or last arc is noise at a junction


@kernel
def passage(
    roads: Roads, duration: F32, arcs: U32, fixes: I64, steps: I64, offsets: F64, lon: F64, lat: F64, time: F64
) -> tuple[U32, float, float, float, float, F64]:
    """The arcs, the offsets at both ends, the length, the share of fixes explained, and each arc's seconds."""
    if len(fixes) < 2:
        return arcs[:0], 0.0, 0.0, 0.0, 0.0, np.empty(0)
    start_m, end_m, first, last = offsets[0], offsets[-1], 0, len(arcs) - 1
    seconds = _seconds(roads, duration, arcs, fixes, steps, offsets, time)
    if last > first and roads.length[arcs[0]] - start_m < STUB_M:
        first, start_m = 1, 0.0
        seconds[1] += seconds[0]
    if last > first and end_m < STUB_M:
        last -= 1
        end_m = roads.length[arcs[last]]
        seconds[last] += seconds[last + 1]
    length = end_m - start_m
    for place in range(first, last):
        length += roads.length[arcs[place]]
    timed = np.isfinite(seconds.sum())
    share = _explained(roads, arcs, fixes, steps, offsets, lon, lat) / len(lon)
    return arcs[first : last + 1], start_m, end_m, length, share, seconds[first : last + 1 if timed else 0]


@step
def _explained(roads: Roads, arcs: U32, fixes: I64, steps: I64, offsets: F64, lon: F64, lat: F64) -> int:
    """How many fixes have, within the matcher's reach, the part of the route that was driven at their time."""
    found, count, used = new_nearby(), 0, 0
    for fix in range(len(lon)):
        if used + 1 < len(fixes) and fixes[used + 1] <= fix:
            used += 1
        near = fixes[used] == fix
        if not near:
            x, y = locate(roads, arcs[steps[used]], offsets[used])
            near = metres_between(lon[fix], lat[fix], x, y, metres_per_degree_east(y)) < RADIUS_M
        if not near:
            driven = arcs[steps[used] : steps[min(used + 1, len(fixes) - 1)] + 1]
            for place in range(find_nearby(roads, lon[fix], lat[fix], RADIUS_M, RADIUS_M, False, found)):
                near |= found.arc[place] in driven
        count += near
    return count


@step
def _seconds(roads: Roads, duration: F32, arcs: U32, fixes: I64, steps: I64, offsets: F64, time: F64) -> F64:
    """The time between two fixes is shared among the arcs between them as the map's speeds would have it."""
    seconds, expected = np.zeros(len(arcs)), np.empty(len(arcs))
    for used in range(1, len(fixes)):
        start, end, total = steps[used - 1], steps[used], 0.0
        for place in range(start, end + 1):
            length = max(roads.length[arcs[place]], 1e-6)
            metres = (offsets[used] if place == end else length) - (offsets[used - 1] if place == start else 0)
            expected[place] = max(metres, 0) / length * duration[arcs[place]] + 1e-9
            total += expected[place]
        for place in range(start, end + 1):
            seconds[place] += (time[fixes[used]] - time[fixes[used - 1]]) * expected[place] / total
    return seconds


@kernel
def near_roads(roads: Roads, lon: F64, lat: F64) -> float:
    """The share of the fixes that have a road within the matcher's reach."""
    found, near = new_nearby(), 0
    for fix in range(len(lon)):
        near += find_nearby(roads, lon[fix], lat[fix], RADIUS_M, 0.0, False, found) > 0
    return near / len(lon)


@kernel
def follow_edges(moves: Moves, choices: Table[I64]) -> U32:
    """A legal route that takes one of two arcs from each row, or an empty one."""
    arcs = np.empty(len(choices), np.uint32)
    for state in choices[0]:
        arcs[0] = state
        for place in range(1, len(choices)):
            move = max(move_onto(moves, state, choices[place, 0]), move_onto(moves, state, choices[place, 1]))
            if move < 0:
                break
            state = moves.head[move]
            arcs[place] = moves.state_arc[state]
        else:
            return arcs
    return arcs[:0]
