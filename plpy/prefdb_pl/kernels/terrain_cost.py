"""What a straight line over the grid costs.

A metre in a cell costs `by_slope[kind, slope] * by_form[form]`, the slope being the cell's gradient along
the line. A line costs the sum over the cells it crosses, so a move of the search, a shortcut and a GPS
track are all priced alike. Points are (column, row), with cell centres at halves, and lie inside the
grid's impassable margin.
"""

from typing import Any, NamedTuple

import numpy as np

from prefdb_pl.kernels.jit import F32, F64, I64, U8, U32, Out, Table, kernel, leaf

# Casts. An index is made unsigned because Numba checks a signed one for being negative.
u64: Any = np.uint64
u32: Any = np.uint32
i64: Any = np.int64
f32: Any = np.float32

SLOPES = 256  # one for each percent of grade
LEVEL = SLOPES // 2
BLOCK_BITS = 6  # a block of 64 x 64 cells has one scale
EAST, KIND, NORTH, FORM = range(4)  # the bytes of a cell; EAST and NORTH are LEVEL + its gradient in percent
CELL, SLOPE, LENGTH, COST, X, Y = range(6)  # the columns of a piece; X and Y are where it ends
_GRAZE = 0.02  # a line this many cells from a corner touches all four cells there


class Ground(NamedTuple):
    cells: U32
    width: int
    frames: Table[F64]  # of each block: metres east for a column and for a row, then metres north for each
    by_slope: F32
    by_form: F32
    marks: U8  # what one query lays over the cells
    tolls: F32  # the factor, 1 or more, of each mark; empty if no cell is marked


@leaf
def heading(east: float, north: float) -> int:
    """A unit vector, packed so that one multiplication takes its product with a cell's gradient."""
    x, y = round(256 * east), round(256 * north)
    offset = (256 * LEVEL + 128 - LEVEL * (x + y)) & 0xFFFF
    return u64(offset << 48 | (x * 65536 + y) & 0xFFFFFFFF)


@leaf
def slope_in(packed: int, towards: int) -> int:
    """The place in `by_slope` of a cell's slope along a heading."""
    product = (u64(packed) & u64(0xFF00FF)) * towards + (towards >> u64(32))
    return u64(u32(product)) >> u64(24)


@leaf
def rate(g: Ground, cell: int, towards: int, tolled: bool) -> float:
    """The cost of a metre in a cell along a heading."""
    packed = u64(g.cells[u64(cell)])
    cost = g.by_slope[packed & u64(0xFF00) | slope_in(packed, towards)] * g.by_form[packed >> u64(24)]
    return cost * g.tolls[g.marks[u64(cell)]] if tolled else cost


@leaf
def blocked(g: Ground, cell: int) -> bool:
    return rate(g, cell, u64(0), len(g.tolls) > 0) == np.inf


@leaf
def block_of(width: int, column: int, row: int) -> int:
    return (row >> BLOCK_BITS) * ((width >> BLOCK_BITS) + 1) + (column >> BLOCK_BITS)


@leaf
def walk(g: Ground, line: Table[F64], a: int, b: int, budget: float, pieces: Out[Table[F64]]) -> tuple[float, int]:
    """The cost from point a to point b, infinite once over budget. Fills `pieces` as far as it has room."""
    x, y, dx, dy = line[a, 0], line[a, 1], line[b, 0] - line[a, 0], line[b, 1] - line[a, 1]
    block = block_of(g.width, int(x + dx / 2), int(y + dy / 2))
    east = g.frames[block, 0] * dx + g.frames[block, 1] * dy
    north = g.frames[block, 2] * dx + g.frames[block, 3] * dy
    length = np.sqrt(east * east + north * north)
    if length == 0:
        return 0.0, 0
    towards = heading(east / length, north / length)
    columns, rows = abs(int(line[b, 0]) - int(x)), abs(int(line[b, 1]) - int(y))
    across, down = 1 if dx > 0 else -1, g.width if dy > 0 else -g.width
    # The shares of the line at which it enters the next column and the next row.
    per_column, per_row = 1 / abs(dx), 1 / abs(dy)
    at_column = (int(x) + 1 - x if dx > 0 else x - int(x)) * per_column
    at_row = (int(y) + 1 - y if dy > 0 else y - int(y)) * per_row
    cell, done, total, count = int(y) * g.width + int(x), 0.0, 0.0, 0
    while True:
        sideways = columns > 0 and (rows == 0 or at_column < at_row)
        until = at_column if sideways else at_row if rows else 1.0
        if until > done + 1e-12:
            cost = rate(g, cell, towards, len(g.tolls) > 0) * (until - done) * length
            total += cost
            if count < len(pieces):
                pieces[count, CELL] = cell
                pieces[count, SLOPE] = (i64(slope_in(g.cells[cell], towards)) - LEVEL) / 100
                pieces[count, LENGTH], pieces[count, COST] = (until - done) * length, cost
                pieces[count, X], pieces[count, Y] = x + until * dx, y + until * dy
                count += 1
            done = until
        grazes = columns > 0 and rows > 0 and abs(at_column - at_row) < _GRAZE * max(per_column, per_row)
        if grazes and (blocked(g, cell + across) or blocked(g, cell + down)):
            total = np.inf
        if total > budget:
            return np.inf, count
        if sideways:
            cell, columns, at_column = cell + across, columns - 1, at_column + per_column
        elif rows:
            cell, rows, at_row = cell + down, rows - 1, at_row + per_row
        else:
            return total, count


@kernel
def trace(g: Ground, line: Table[F64], pieces: Out[Table[F64]]) -> int:
    """Cut a line into a piece for each cell it crosses. Returns how many."""
    count = 0
    for point in range(1, len(line)):
        count += walk(g, line, point - 1, point, np.inf, pieces[count:])[1]
    return count


@kernel
def straighten(g: Ground, line: Table[F64], spent: Out[F64], kept: Out[I64], none: Out[Table[F64]]) -> int:
    """Skip points wherever a straight line costs no more. Lists the others in `kept`, and returns how many."""
    last = len(line) - 1
    spent[0] = 0
    for point in range(last):
        spent[point + 1] = spent[point] + walk(g, line, point, point + 1, np.inf, none)[0]
    kept[0], count, anchor = 0, 1, 0
    while anchor < last:
        best, tried, misses = anchor + 1, anchor + 1, 0
        while tried < last and misses < 3:
            tried = min(last, tried + (tried - anchor + 1) // 2)
            budget = (spent[tried] - spent[anchor]) * (1 + 1e-6)
            if walk(g, line, anchor, tried, budget, none)[0] < np.inf:
                best, misses = tried, 0
            else:
                misses += 1
        kept[count], count, anchor = best, count + 1, best
    return count
