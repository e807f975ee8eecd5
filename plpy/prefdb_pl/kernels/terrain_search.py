"""A* from both ends over the grid, with 16 moves from a cell: a king's and a knight's.

Each end's queue is a ring of buckets. A bucket's cells are expanded together, one move at a time, in short
loops that hold no branch a processor could mispredict. A cell whose cost falls afterwards is expanded
again, and the search ends only when no bucket can hold a cheaper route, which keeps it exact.
"""

from typing import NamedTuple

import numpy as np

from prefdb_pl.kernels.jit import F32, F64, I64, U8, U32, Out, Table, kernel, leaf
from prefdb_pl.kernels.terrain_cost import Ground, block_of, f32, heading, i64, rate, u32, u64

# Columns and rows: four moves along the grid, four diagonal, eight a knight's.
MOVES = np.array(
    [(1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1),
     (2, 1), (1, 2), (-1, 2), (-2, 1), (-2, -1), (-1, -2), (1, -2), (2, -1)]
)  # fmt: skip
BUCKETS = 4096
BATCH = 256
FOUND, UNREACHABLE, PAUSED, FULL = range(4)
# Counters: the present bucket, entries waiting, the first free entry, entries ever used, the box searched,
# and the cell where the cheapest route so far meets the search from the other end.
BUCKET, WAITING, FREE, USED, LEFT, TOP, RIGHT, BOTTOM, MEETING = range(9)
_PAUSE_AFTER = 5_000  # batches
_INFINITY = 0x7F800000
_CELL, _SCORE, _NEXT = map(u64, range(3))
_BLOCK = _NEXT


class Search(NamedTuple):
    """One end's working memory. It starts as zeros, so the pages of cells never reached cost nothing."""

    score: Out[U32]  # of each cell: see `score_of`
    move: Out[U8]  # that reached each cell: the ends share the array, and take four bits each
    entries: Out[U32]  # lists of (cell, score, next); the first BUCKETS entries are their heads
    tails: Out[U32]  # of each bucket, or 0
    counters: Out[I64]
    batch: Out[U32]  # (cell, score, block) of the cells being expanded
    tries: Out[U32]  # the places in the batch from which one move is worth pricing
    offers: Out[U32]  # (cell, score) of each improvement that the batch has made
    backward: bool


class Moves(NamedTuple):
    metres: Table[F32]  # by move and block
    towards: Table[I64]  # likewise
    floor: F64  # a frame under which no move is longer than it is in any block


class Aim(NamedTuple):
    width: int
    origin_column: int
    origin_row: int
    goal_column: int
    goal_row: int
    cheapest: float
    per_cost: float  # buckets


@kernel
def headings(east: F64, north: F64, packed: Out[I64]) -> None:
    for place in range(len(packed)):
        packed[place] = heading(east[place], north[place])


@leaf
def score_of(cost: float) -> int:
    """An integer that falls as the cost rises, to zero at infinity."""
    return u32(_INFINITY - f32(cost).view(np.uint32))


@leaf
def cost_of(score: int) -> float:
    return u32(_INFINITY - score).view(np.float32)


@leaf
def least_metres(m: Moves, columns: int, rows: int) -> float:
    east, north = m.floor[0] * columns + m.floor[1] * rows, m.floor[2] * columns + m.floor[3] * rows
    return np.sqrt(east * east + north * north)


@leaf
def through(s: Search, other: Search, cell: int) -> float:
    """The cost of the best route known through a cell."""
    return np.float64(cost_of(s.score[cell])) + cost_of(other.score[cell])


@leaf
def push(s: Search, bucket: int, cell: int, score: int) -> None:
    entry, ring = u64(s.counters[FREE]), u64(bucket & (BUCKETS - 1))
    if entry:
        s.counters[FREE] = s.entries[entry + _NEXT]
    else:
        entry = u64(3 * (BUCKETS + s.counters[USED]))
        s.counters[USED] += 1
    s.entries[entry + _CELL], s.entries[entry + _SCORE], s.entries[entry + _NEXT] = cell, score, 0
    s.entries[max(u64(s.tails[ring]), u64(3) * ring) + _NEXT] = entry
    s.tails[ring] = entry
    s.counters[WAITING] += 1


@leaf
def take(s: Search, width: int) -> int:
    """Fill the batch from the present bucket, oldest first, dropping entries that a better one replaced."""
    count, ring = s.counters, s.counters[BUCKET] & (BUCKETS - 1)
    entry, free, end, taken = u64(s.entries[u64(3 * ring) + _NEXT]), u64(count[FREE]), u64(0), 0
    while entry and end < 3 * BATCH:
        cell, score = s.entries[entry + _CELL], s.entries[entry + _SCORE]
        s.batch[end + _CELL], s.batch[end + _SCORE] = cell, score
        end, taken = end + u64(3) * u64(score == s.score[cell]), taken + 1
        following = u64(s.entries[entry + _NEXT])
        s.entries[entry + _NEXT], free, entry = free, entry, following
    s.entries[u64(3 * ring) + _NEXT], s.tails[ring] = entry, s.tails[ring] if entry else 0
    count[FREE], count[WAITING] = free, count[WAITING] - taken
    for at in range(0, i64(end), 3):
        row = i64(s.batch[u64(at)] // u32(width))
        column = s.batch[u64(at)] - row * width
        s.batch[u64(at) + _BLOCK] = block_of(width, column, row)
        count[LEFT], count[RIGHT] = min(count[LEFT], column), max(count[RIGHT], column)
        count[TOP], count[BOTTOM] = min(count[TOP], row), max(count[BOTTOM], row)
    return i64(end)


@leaf
def pair(g: Ground, one: int, other: int, towards: int) -> float:
    if len(g.tolls):
        return rate(g, one, towards, True) + rate(g, other, towards, True)
    return rate(g, one, towards, False) + rate(g, other, towards, False)


@leaf
def relax(g: Ground, m: Moves, s: Search, end: int, move: int, offers: int) -> int:
    """Make one move from every cell of the batch, adding to the offers. Returns their new end."""
    across, down = MOVES[move, 0], MOVES[move, 1]
    step, tries = down * g.width + across, u64(0)
    for at in range(0, end, 3):
        s.tries[tries] = at
        tries += u64(s.batch[u64(at) + _SCORE] > s.score[u64(s.batch[u64(at)] + step)])
    # The two other cells that a knight crosses, or that a diagonal move touches at its corner.
    side = int(down / 2) * g.width + int(across / 2) if move >= 8 else across
    metres, ways = m.metres[move], m.towards[move ^ (4 if move >= 8 else 2) if s.backward else move]
    for place in range(tries):
        at = u64(s.tries[place])
        cell, block = i64(s.batch[at]), s.batch[at + _BLOCK]
        towards, there = u64(ways[block]), u64(cell + step)
        cost = f32(0.5) * pair(g, cell, cell + step, towards)
        if move >= 8:
            cost = f32(0.5) * cost + f32(0.25) * pair(g, cell + side, cell + step - side, towards)
        elif move >= 4:
            cost += f32(1e-30) * pair(g, cell + side, cell + step - side, towards)  # nothing, or infinite
        score, known = score_of(cost_of(s.batch[at + _SCORE]) + cost * metres[block]), s.score[there]
        s.score[there] = max(score, known)
        s.offers[u64(offers)], s.offers[u64(offers + 1)] = there, score
        offers += 2 * (score > known)
    return offers


@leaf
def enqueue(m: Moves, s: Search, other: Search, offers: int, aim: Aim) -> None:
    """Queue the offers by cost plus half of how much nearer than their own end the other is."""
    now, met = s.counters[BUCKET], through(s, other, s.counters[MEETING])
    for at in range(0, offers, 2):
        cell, score = s.offers[u64(at)], s.offers[u64(at + 1)]
        row = i64(cell // u32(aim.width))
        column = cell - row * aim.width
        ahead = least_metres(m, column - aim.goal_column, row - aim.goal_row)
        ahead -= least_metres(m, column - aim.origin_column, row - aim.origin_row)
        key = cost_of(score) + (-0.5 if s.backward else 0.5) * aim.cheapest * ahead
        push(s, min(max(int(key * aim.per_cost), now), now + BUCKETS - 1), cell, score)
        if other.score[cell] and through(s, other, cell) < met:
            met = through(s, other, cell)
            s.counters[MEETING] = other.counters[MEETING] = cell
    while s.counters[WAITING] and not s.tails[s.counters[BUCKET] & (BUCKETS - 1)]:
        s.counters[BUCKET] += 1


@kernel
def advance(g: Ground, m: Moves, forward: Search, backward: Search, origin: int, goal: int, cheapest: float) -> int:
    """Begin or resume a search. No metre may cost less than `cheapest`."""
    per_cost = 1 / (cheapest * min(least_metres(m, 1, 0), least_metres(m, 0, 1)))
    aim = Aim(g.width, origin % g.width, origin // g.width, goal % g.width, goal // g.width, cheapest, per_cost)
    for _ in range(_PAUSE_AFTER):
        ahead, behind = forward.counters, backward.counters
        begun = ahead[USED] and behind[USED]
        if begun:
            best = through(forward, backward, ahead[MEETING])
            if not ahead[WAITING] or not behind[WAITING] or ahead[BUCKET] + behind[BUCKET] > best * per_cost:
                return FOUND if best < np.inf else UNREACHABLE
        # The shorter front goes first, so an end that is shut in is found out soon.
        s, other = (forward, backward) if ahead[WAITING] <= behind[WAITING] else (backward, forward)
        count = s.counters
        if 3 * (BUCKETS + count[USED] + 16 * BATCH) > len(s.entries):
            return FULL
        if begun:
            end, offers, shift = take(s, g.width), 0, 4 * s.backward
            for move in range(16):
                first, offers = offers, relax(g, m, s, end, move, offers)
                for at in range(first, offers, 2):
                    reached = s.offers[u64(at)]
                    s.move[reached] = s.move[reached] & 0xF0 >> shift | move << shift
        else:
            cell = goal if s.backward else origin
            s.offers[0], s.offers[1], s.score[cell], offers = cell, _INFINITY, _INFINITY, 2
            count[TOP] = count[BOTTOM] = cell // g.width
            count[LEFT] = count[RIGHT] = cell % g.width
            apart = least_metres(m, aim.goal_column - aim.origin_column, aim.goal_row - aim.origin_row)
            count[BUCKET] = 0.5 * cheapest * apart * per_cost
        enqueue(m, s, other, offers, aim)
    return PAUSED


@kernel
def retrace(s: Search, width: int, cells: Out[I64]) -> int:
    """List the cells from the meeting to this search's end, as far as there is room. Returns how many there are."""
    cell, count = s.counters[MEETING], 0
    while True:
        if count < len(cells):
            cells[count] = cell
        count += 1
        if s.score[cell] == _INFINITY:
            return count
        move = s.move[cell] >> 4 * s.backward & 15
        cell -= MOVES[move, 1] * width + MOVES[move, 0]
