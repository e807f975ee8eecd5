"""Paths in pgRouting's columns."""

import numpy as np
from numba import int64

from prefdb_pl.kernels.jit import F64, I64, U32, Out, Table, kernel

# As in pgRouting, this stands for an infinite cost: such an edge is open, as a last resort.
LARGEST = np.finfo(np.float64).max


@kernel
def path_rows(
    vertex_id: I64, edge_id: I64, tail: U32, cost: F64, first: I64, edges: U32, row_of: Out[U32]
) -> tuple[I64, Table[I64], Table[F64]]:
    """Where each path's rows start; the columns node and edge; and the columns cost and agg_cost.

    Edge `e + len(edge_id)` is edge `e` backwards. A loop whose cost is lost to rounding is left out, for which
    `row_of` is scratch memory with a place for each vertex.
    """
    count, half, starts = 0, len(edge_id), np.zeros(len(first), np.int64)
    ids, costs = np.empty((2, len(edges) + len(first)), np.int64), np.empty((2, len(edges) + len(first)))
    for path in range(len(first) - 1):
        end, total = first[path + 1], 0.0
        for place in range(first[path], end + (first[path] < end)):
            vertex = tail[edges[place]] if place < end else tail[(edges[end - 1] + half) % (2 * half)]
            earlier = int64(row_of[vertex])
            if starts[path] <= earlier < count and ids[0, earlier] == vertex_id[vertex]:
                count, total = earlier, costs[1, earlier]
            edge, step = (edge_id[edges[place] % half], cost[edges[place]]) if place < end else (-1, 0.0)
            row_of[vertex], ids[0, count], ids[1, count] = count, vertex_id[vertex], edge
            costs[0, count], costs[1, count] = np.inf if step == LARGEST else step, total
            total += costs[0, count]
            count += 1
        starts[path + 1] = count
    return starts, ids, costs
