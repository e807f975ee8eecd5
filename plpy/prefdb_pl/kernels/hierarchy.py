"""The metric-independent part of a Customizable Contraction Hierarchy (Dibbelt, Strasser and Wagner).

Nodes are numbered by rank. Contracting them in that order joins every node to some of its ancestors in
the elimination tree by shortcuts. The two directions are kept apart, so a shortcut that no path could ever
use, as is common in a turn graph, does not exist.
"""

from typing import NamedTuple

import numpy as np
from numba import int64

from prefdb_pl.kernels.groups import with_room
from prefdb_pl.kernels.jit import I32, I64, U32, kernel, step

UP, DOWN = 0, 1


class Hierarchy(NamedTuple):
    """Row `2 * node + UP` holds shortcuts from a node to ancestors, row `2 * node + DOWN` those back."""

    rank: U32  # of each node of the input
    parent: U32  # in the elimination tree; for a root, the number of nodes
    first: U32  # the shortcuts of a row are first[row] to first[row + 1]
    upper: U32  # of each shortcut, its higher end; ascending within a row
    lower: U32  # and its lower end
    first_below: U32  # likewise rows of `below`: the shortcuts whose higher end is that node,
    below: U32  # ascending by their lower end
    shortcut: U32  # of each edge of the input; for a loop, the number of shortcuts
    edge: I32  # of each shortcut, the first edge with the same ends, or -1
    next_edge: I32  # and of each edge, the next


@kernel
def elimination_tree(first: U32, neighbour: U32) -> tuple[U32, U32]:
    """From the lower neighbours of each rank: a postorder of the tree, and the parents in that order.

    The postorder causes the same shortcuts, and keeps the nodes of a separator side by side in memory.
    """
    count = len(first) - 1
    parent = np.full(count, count, np.uint32)
    root = np.full(count, count, np.uint32)
    size = np.ones(count + 1, np.uint32)
    for node in range(count):
        for below in neighbour[first[node] : first[node + 1]]:
            while below < node:
                following, root[below] = root[below], node
                if following == count:
                    parent[below] = node
                    size[node] += size[below]
                below = following
    place = np.full(count + 1, count, np.uint32)
    free = np.full(count + 1, count, np.uint32)
    for node in range(count - 1, -1, -1):
        place[node] = free[node] = free[parent[node]] - 1
        free[parent[node]] -= size[node]
    placed_parent = np.empty(count, np.uint32)
    for node in range(count):
        placed_parent[place[node]] = place[parent[node]]
    return place[:count], placed_parent


@kernel
def by_crossing(parent: U32, tail: I64, head: I64) -> I64:
    """Sort keys for the nodes of a postorder, which bring together those that cross a separator the same way.

    A separator is a chain of only children. In a directed graph such an order saves a tenth of the shortcuts.
    """
    count = len(parent)
    size, children = np.ones(count + 1, np.int64), np.zeros(count + 1, np.int64)
    bottom, lean = np.empty(count, np.int64), np.zeros(count, np.int64)
    for node in range(count):
        bottom[node] = bottom[node - 1] if children[node] == 1 else node
        size[parent[node]] += size[node]
        children[parent[node]] += 1
    for edge in range(len(tail)):
        low, high = min(tail[edge], head[edge]), max(tail[edge], head[edge])
        if low < bottom[high]:
            in_last_subtree = low >= bottom[high] - size[bottom[high] - 1]
            lean[high] += 1 if in_last_subtree == (low == tail[edge]) else -1
    for node in range(count):
        bottom[node] = 3 * bottom[node] + (0 if lean[node] < 0 else 1 if lean[node] > 0 else 2)
    return bottom


@kernel
def contract(first_edge: U32, edge_upper: U32, limit: int) -> tuple[U32, U32, I32]:
    """Add the shortcuts to a graph given in rows. Returns `first`, `upper`, and each edge's shortcut.

    Gives up, returning no rows, beyond `limit` shortcuts.
    """
    rows = len(first_edge) - 1
    first = np.zeros(rows + 1, np.uint32)
    upper = np.empty(len(edge_upper) + rows, np.uint32)
    earlier = np.empty(len(upper), np.int32)  # linked lists of the shortcuts that reach a node from below
    owner = np.empty(len(upper), np.uint32)
    latest = np.full(rows, -1, np.int32)
    seen = np.full(rows // 2, -1, np.int32)
    slot = np.empty(rows // 2, np.int32)
    shortcut = np.empty(len(edge_upper), np.int32)
    for row in range(rows):
        node, direction = row // 2, row % 2
        start = end = int64(first[row])
        if start > limit:
            return first[:0], upper[:0], shortcut
        room = start + rows // 2
        if room > len(upper):
            upper, earlier, owner = with_room(upper, room), with_room(earlier, room), with_room(owner, room)
        for other in edge_upper[first_edge[row] : first_edge[row + 1]]:
            if seen[other] != row:
                seen[other], upper[end] = row, other
                end += 1
        link = latest[row ^ 1]
        while link >= 0:
            lower_row = 2 * owner[link] + direction
            for place in range(int64(first[lower_row + 1]) - 1, int64(first[lower_row]) - 1, -1):
                other = upper[place]
                if other <= node:
                    break
                if seen[other] != row:
                    seen[other], upper[end] = row, other
                    end += 1
            link = earlier[link]
        _sort(upper[start:end])
        for place in range(start, end):
            slot[upper[place]], owner[place] = place, node
            earlier[place], latest[2 * upper[place] + direction] = latest[2 * upper[place] + direction], place
        for edge in range(first_edge[row], first_edge[row + 1]):
            shortcut[edge] = slot[edge_upper[edge]]
        first[row + 1] = end
    return first, upper[: first[rows]].copy(), shortcut


@kernel
def edge_lists(shortcut: I64, shortcuts: int) -> tuple[I32, I32]:
    """Returns `edge` and `next_edge`."""
    first, following = np.full(shortcuts, -1, np.int32), np.empty(len(shortcut), np.int32)
    for edge in range(len(shortcut) - 1, -1, -1):
        following[edge], first[shortcut[edge]] = first[shortcut[edge]], edge
    return first, following


@step
def _sort(row: U32) -> None:
    """Shell sort: rows are short, and Numba's own sort allocates and takes seconds to compile."""
    gap = len(row)
    while gap > 1:
        gap = max(1, gap * 5 // 11)
        for place in range(gap, len(row)):
            item = row[place]
            while place >= gap and row[place - gap] > item:
                row[place] = row[place - gap]
                place -= gap
            row[place] = item
