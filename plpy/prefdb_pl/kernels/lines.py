"""Stretches of road as EWKB lines."""

import numpy as np
from numba import int64

from prefdb_pl.kernels.jit import F64, I64, U8, U32, Table, kernel, leaf
from prefdb_pl.kernels.roads import Roads

# Little-endian; a LineString with an SRID; 4326. The number of points follows.
_HEADER = np.array([1, 2, 0, 0, 0x20, 0xE6, 0x10, 0, 0], np.uint8)
_HEADER_BYTES = len(_HEADER) + 4
_WORDS = 2  # set aside for the header, so that coordinates stay aligned


@kernel
def draw(roads: Roads, first: I64, arcs: U32, offsets: Table[F64]) -> tuple[U8, Table[I64]]:
    """Line i follows `arcs[first[i] : first[i + 1]]`, from `offsets[i, 0]` on the first arc to
    `offsets[i, 1]` on the last. Returns the bytes, and each line's start and end in them.
    """
    words = 0
    for arc in arcs:
        words += 2 * (int64(roads.first_point[arc + 1]) - roads.first_point[arc]) + _WORDS
    coordinates = np.empty(words)
    raw = coordinates.view(np.uint8)
    spans = np.zeros((len(offsets), 2), np.int64)
    end = 0
    for line in range(len(offsets)):
        if first[line] == first[line + 1]:
            continue
        start = end + _WORDS
        end = _trace(roads, arcs, first[line], first[line + 1], offsets[line, 0], offsets[line, 1], coordinates, start)
        spans[line, 0], spans[line, 1] = 8 * start - _HEADER_BYTES, 8 * end
        for place in range(len(_HEADER)):
            raw[spans[line, 0] + place] = _HEADER[place]
        for place in range(4):
            raw[8 * start - 4 + place] = ((end - start) // 2 >> 8 * place) & 0xFF
    return raw, spans


@leaf
def _trace(
    roads: Roads, arcs: U32, start: int, end: int, from_offset: float, to_offset: float, out: F64, at: int
) -> int:
    out[at], out[at + 1] = locate(roads, arcs[start], from_offset)
    at += 2
    for step in range(start, end):
        arc = arcs[step]
        low = from_offset + 1e-3 if step == start else -np.inf
        high = to_offset - 1e-3 if step == end - 1 else np.inf
        last = int64(roads.first_point[arc + 1]) - (step == end - 1)
        for point in range(int64(roads.first_point[arc]) + 1, last):
            if low < roads.offset[point] < high:
                out[at], out[at + 1] = roads.point[point, 0], roads.point[point, 1]
                at += 2
    out[at], out[at + 1] = locate(roads, arcs[end - 1], to_offset)
    return at + 2


@leaf
def locate(roads: Roads, arc: int, offset: float) -> tuple[float, float]:
    """The longitude and latitude of a place."""
    after = int64(roads.first_point[arc]) + 1
    while after < roads.first_point[arc + 1] - 1 and roads.offset[after] < offset:
        after += 1
    point, span = roads.point, np.float64(roads.offset[after]) - roads.offset[after - 1]
    left = min(max((roads.offset[after] - offset) / span, 0.0), 1.0) if span > 0 else 0.0
    return (
        left * point[after - 1, 0] + (1 - left) * point[after, 0],
        left * point[after - 1, 1] + (1 - left) * point[after, 1],
    )
