"""Customization: giving every shortcut the cost of the cheapest path through lower nodes.

One metric is a vector; LANES metrics are the columns of a table, side by side so that one vector
instruction serves them all.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import int64, types, uint64
from numba.extending import intrinsic

from prefdb_pl.kernels.hierarchy import DOWN, UP, Hierarchy
from prefdb_pl.kernels.jit import F32, U32, Bool, Out, Real, Table, kernel, leaf

LANES = 16
MAX_LISTED = 256  # triangles at one node


class Triangles(NamedTuple):
    """Two shortcuts that meet at a lower node bound the shortcut between their other ends.

    Low in the hierarchy a node has few triangles, and a flat list is twice as fast as short loops. Higher
    up such a list would grow faster than the graph, so triangles are walked in fans: one leg against a
    run of the other's row.
    """

    listed: Table[U32]  # the bounded shortcut and the two legs
    fan_row: U32  # the rows that fans bound, ascending
    first_fan: U32  # of each of those rows
    fan: Table[U32]  # the leg, and the start and end of the run


@kernel
def find_triangles(h: Hierarchy) -> Triangles:
    count = len(h.rank)
    high = np.zeros(count + 1, np.bool_)
    listed_count = fan_count = 0
    for node in range(count):
        up = int64(h.first[2 * node + 1]) - h.first[2 * node]
        down = int64(h.first[2 * node + 2]) - h.first[2 * node + 1]
        if high[node] or up * down > MAX_LISTED:
            high[node] = high[h.parent[node]] = True
            fan_count += up + down
        else:
            listed_count += up * down
    listed = np.empty((listed_count, 3), np.uint32)
    fan_row = np.empty(2 * count, np.uint32)
    first_fan = np.zeros(2 * count + 1, np.uint32)
    fan = np.empty((fan_count, 3), np.uint32)
    listed_count, rows = _fill(h, high, listed, fan_row, first_fan, fan, np.empty(count, np.uint32))
    return Triangles(listed[:listed_count], fan_row[:rows], first_fan[: rows + 1], fan[: first_fan[rows]])


@leaf
def _fill(h: Hierarchy, high: Bool, listed: U32, fan_row: U32, first_fan: U32, fan: U32, slot: U32) -> tuple[int, int]:
    """In order of the bounded row, so both legs of a triangle are final by the time it is reached."""
    triangles = rows = fans = 0
    for row in range(len(h.first) - 1):
        for shortcut in range(h.first[row], h.first[row + 1]):
            slot[h.upper[shortcut]] = shortcut
        for entry in range(h.first_below[row ^ 1], h.first_below[(row ^ 1) + 1]):
            leg = h.below[entry]
            onward = 2 * h.lower[leg] + (DOWN if row % 2 else UP)
            start = end = int64(h.first[onward + 1])
            while start > h.first[onward] and h.upper[start - 1] > row // 2:
                start -= 1
            if not high[h.lower[leg]]:
                for other in range(start, end):
                    listed[triangles, 0], listed[triangles, 1], listed[triangles, 2] = (
                        slot[h.upper[other]],
                        leg,
                        other,
                    )
                    triangles += 1
            elif start < end:
                fan[fans, 0], fan[fans, 1], fan[fans, 2] = leg, start, end
                fans += 1
        if fans > first_fan[rows]:
            fan_row[rows], first_fan[rows + 1] = row, fans
            rows += 1
    return triangles, rows


@kernel
def customize(h: Hierarchy, triangles: Triangles, cost: Real, weight: Out[Real]) -> None:
    """From a cost for each edge, a weight for each shortcut; `weight` has one spare place, for loops."""
    _customize(h, triangles, cost, weight, np.empty(len(h.rank), np.uint32))


@kernel
def customize_lanes(h: Hierarchy, triangles: Triangles, cost: Table[F32], weight: Out[Table[F32]]) -> None:
    """The same for LANES metrics, one a column."""
    _customize(h, triangles, cost, weight, np.empty(len(h.rank), np.uint32))


@leaf
def _customize(h: Hierarchy, triangles: Triangles, cost: Real, weight: Real, slot: U32) -> None:
    listed, fan = triangles.listed, triangles.fan
    weight.fill(np.inf)
    for edge in range(len(cost)):
        _lower(weight, h.shortcut[edge], cost, edge)
    for triangle in range(len(listed)):
        _lower_to_sum(weight, listed[triangle, 0], listed[triangle, 1], listed[triangle, 2])
    for place, row in enumerate(triangles.fan_row):
        for shortcut in range(h.first[row], h.first[row + 1]):
            slot[h.upper[np.uint32(shortcut)]] = shortcut
        for entry in range(triangles.first_fan[place], triangles.first_fan[place + 1]):
            leg, start, end = fan[entry, 0], fan[entry, 1], fan[entry, 2]
            for other in range(uint64(start), uint64(end)):
                _lower_to_sum(weight, slot[h.upper[other]], leg, other)


def _place(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    """A pointer to one shortcut's weight, or to the vector of its LANES weights."""
    element = context.get_data_type(kind.dtype)
    if kind.ndim == 2:
        element = ir.VectorType(element, LANES)
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, element.as_pointer()), [index])


def _store_least(builder: Any, value: Any, target: Any) -> None:
    present = builder.load(target, align=4)
    builder.store(builder.select(builder.fcmp_ordered("<", value, present), value, present), target, align=4)


@intrinsic
def _lower(_: Any, weight: Any, target: Any, cost: Any, edge: Any) -> Any:
    """weight[target] = minimum(weight[target], cost[edge])"""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        value = builder.load(_place(context, builder, cost, args[2], args[3]), align=4)
        _store_least(builder, value, _place(context, builder, weight, args[0], args[1]))

    return types.void(weight, types.uint64, cost, types.uint64), generate


@intrinsic
def _lower_to_sum(_: Any, weight: Any, target: Any, one: Any, other: Any) -> Any:
    """weight[target] = minimum(weight[target], weight[one] + weight[other])"""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        target, *legs = (_place(context, builder, weight, args[0], index) for index in args[1:])
        _store_least(builder, builder.fadd(*(builder.load(leg, align=4) for leg in legs)), target)

    return types.void(weight, types.uint64, types.uint64, types.uint64), generate
