"""From shortcuts back to the edges that they stand for."""

from typing import NamedTuple

from numba import int64, uint64

from prefdb_pl.kernels.hierarchy import DOWN, UP, Hierarchy
from prefdb_pl.kernels.jit import I64, U32, Out, Real, Table, leaf

_DONE = 1 << 31  # on the stack, marks the end of a shortcut's edges
_SIZE_BITS = 32


class Memo(NamedTuple):
    """The edges of the shortcuts unpacked lately. Paths share most of theirs. Sizes are powers of two."""

    slots: Out[Table[I64]]  # hashed: a shortcut and its number of edges, then where they start in the ring
    ring: Out[U32]
    written: Out[I64]  # one number: how many edges have ever gone into the ring


@leaf
def expand(h: Hierarchy, cost: Real, weight: Real, memo: Memo, stack: U32, pending: int, path: U32) -> int:
    """Write the edges of the shortcuts `stack[:pending]`, last first, into `path`. Returns their number."""
    length = 0
    for place in range(pending - 1, -1, -1):
        size = _recall(memo, stack[place], path, length)
        length += size if size else _unfold(h, cost, weight, memo, stack, place, path, length)
    return length


@leaf
def _recall(memo: Memo, shortcut: int, path: U32, at: int) -> int:
    """Copy a shortcut's edges to `path[at:]` and return their number, or 0 if they are not known."""
    slot = uint64(shortcut & (len(memo.slots) - 1))
    size, start = memo.slots[slot, 0] - (int64(shortcut) << _SIZE_BITS), memo.slots[slot, 1]
    if not (0 < size <= min(memo.written[0] - start, len(path) - at) and memo.written[0] - start <= len(memo.ring)):
        return 0
    for edge in range(size):
        path[uint64(at + edge)] = memo.ring[uint64((start + edge) & (len(memo.ring) - 1))]
    return size


@leaf
def _unfold(h: Hierarchy, cost: Real, weight: Real, memo: Memo, stack: U32, base: int, path: U32, at: int) -> int:
    """Split `stack[base]` down to edges, and remember those of every shortcut on the way."""
    slots, written, length, pending = memo.slots, memo.written[0], at, base + 1
    whole = int64(stack[base])
    while pending > base:
        pending -= 1
        shortcut = int64(stack[pending]) & ~_DONE
        slot, here = uint64(shortcut & (len(slots) - 1)), written + length - at
        if stack[pending] >= _DONE:
            if slots[slot, 0] == shortcut << _SIZE_BITS:
                slots[slot, 0] += here - slots[slot, 1]
            continue
        if length == len(path):
            memo.written[0] += len(path) + len(memo.ring)
            raise ValueError("the costs differ too much in size to tell paths apart")
        size = _recall(memo, shortcut, path, length)
        edge = -1 if size else _edge_of(h, cost, weight, shortcut)
        if size:
            length += size
        elif edge >= 0:
            path[length] = edge
            length += 1
        else:
            slots[slot, 0], slots[slot, 1] = shortcut << _SIZE_BITS, here
            stack[pending] = shortcut + _DONE
            stack[pending + 2], stack[pending + 1] = _halves(h, weight, shortcut)
            pending += 3
    slots[whole & (len(slots) - 1), 0] = (whole << _SIZE_BITS) + length - at
    slots[whole & (len(slots) - 1), 1] = written
    for edge in range(length - at):
        memo.ring[uint64((written + edge) & (len(memo.ring) - 1))] = path[at + edge]
    memo.written[0] += length - at
    return length - at


@leaf
def _edge_of(h: Hierarchy, cost: Real, weight: Real, shortcut: int) -> int:
    """The edge that gave a shortcut its weight, or -1."""
    edge = int64(h.edge[shortcut])
    while edge >= 0 and cost[edge] != weight[shortcut]:
        edge = int64(h.next_edge[edge])
    return edge


@leaf
def _halves(h: Hierarchy, weight: Real, shortcut: int) -> tuple[int, int]:
    """Customization made the weight from one sum, so repeating the sums finds it exactly.

    Of equal sums the one through the lowest node is taken: the others may contain loops that cost nothing.
    """
    row, upper = _row_of(h, shortcut), h.upper[shortcut]
    for entry in range(h.first_below[row ^ 1], h.first_below[(row ^ 1) + 1]):
        leg = int64(h.below[entry])
        if weight[leg] <= weight[shortcut]:
            other = _find(h, 2 * h.lower[leg] + row % 2, upper)
            if other >= 0 and weight[leg] + weight[other] == weight[shortcut]:
                return (other, leg) if row % 2 == DOWN else (leg, other)
    raise ValueError("the weights do not belong to this hierarchy")


@leaf
def _row_of(h: Hierarchy, shortcut: int) -> int:
    row = 2 * int64(h.lower[shortcut])
    return row + (DOWN if shortcut >= h.first[row + DOWN] else UP)


@leaf
def _find(h: Hierarchy, row: int, upper: int) -> int:
    """The shortcut of a row that ends at `upper`, or -1."""
    start, size = uint64(h.first[row]), uint64(h.first[row + 1] - h.first[row])
    if size == 0:
        return -1
    while size > 1:
        half = size >> uint64(1)
        start += half if h.upper[start + half] <= upper else uint64(0)
        size -= half
    return int64(start) if h.upper[start] == upper else -1
