"""Paths in pgRouting's columns."""

import numpy as np
from numba import int64

from prefdb_pl.kernels.jit import F64, I64, U32, Out, Table, kernel

# As in pgRouting, this stands for an infinite cost: such an edge is open, as a last resort.
LARGEST = np.finfo(np.float64).max


@kernel
def path_rows(
    vertex_id: I64, edge_id: I64, tail: U32, cost: F64, first: I64, edges: U32, row_of: Out[U32]
) -> tuple[Table[I64], Table[F64]]:
    """Columns path_seq, start_vid, end_vid, node and edge; then cost and agg_cost.

    Edge `e + len(edge_id)` is edge `e` backwards. A loop whose cost is lost to rounding is left out, for which
    `row_of` is scratch memory with a place for each vertex.
    """
    count, half = 0, len(edge_id)
    ids, costs = np.empty((5, len(edges) + len(first)), np.int64), np.empty((2, len(edges) + len(first)))
    for path in range(len(first) - 1):
        if first[path] == first[path + 1]:
            continue
        start, total = count, 0.0
        origin, destination = tail[edges[first[path]]], tail[(edges[first[path + 1] - 1] + half) % (2 * half)]
        for place in range(first[path], first[path + 1] + 1):
            is_last = place == first[path + 1]
            node = destination if is_last else tail[edges[place]]
            earlier = int64(row_of[node])
            if start <= earlier < count and ids[3, earlier] == vertex_id[node]:
                count, total = earlier, costs[1, earlier]
            row_of[node], ids[0, count], ids[3, count] = count, count - start + 1, vertex_id[node]
            ids[1, count], ids[2, count] = vertex_id[origin], vertex_id[destination]
            ids[4, count] = -1 if is_last else edge_id[edges[place] % half]
            step = 0.0 if is_last else cost[edges[place]]
            costs[0, count], costs[1, count] = np.inf if step == LARGEST else step, total
            total += costs[0, count]
            count += 1
    return ids[:, :count], costs[:, :count]
