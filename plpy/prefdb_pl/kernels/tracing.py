"""Paths in pgRouting's columns."""

import numpy as np

from prefdb_pl.kernels.jit import F64, I64, U32, Table, kernel


@kernel
def path_rows(
    vertex_id: I64, edge_id: I64, tail: U32, cost: F64, first: I64, edges: U32
) -> tuple[Table[I64], Table[F64]]:
    """Columns path_seq, start_vid, end_vid, node and edge; then cost and agg_cost.

    Edge `e + len(edge_id)` is edge `e` backwards. Where edges cost nothing, a cheapest path may pass a vertex
    twice; the loop between is left out.
    """
    count, half = 0, len(edge_id)
    ids, costs = np.empty((5, len(edges) + len(first)), np.int64), np.empty((2, len(edges) + len(first)))
    for path in range(len(first) - 1):
        if first[path] == first[path + 1]:
            continue
        start, total = count, 0.0
        origin = vertex_id[tail[edges[first[path]]]]
        destination = vertex_id[tail[(edges[first[path + 1] - 1] + half) % (2 * half)]]
        for place in range(first[path], first[path + 1] + 1):
            is_last = place == first[path + 1]
            node = destination if is_last else vertex_id[tail[edges[place]]]
            earlier = count - 1
            while earlier >= start and costs[1, earlier] >= total * (1 - 1e-15):
                if ids[3, earlier] == node:
                    count, total = earlier, costs[1, earlier]
                earlier -= 1
            ids[0, count], ids[1, count], ids[2, count], ids[3, count] = (
                count - start + 1,
                origin,
                destination,
                node,
            )
            ids[4, count] = -1 if is_last else edge_id[edges[place] % half]
            costs[0, count], costs[1, count] = 0.0 if is_last else cost[edges[place]], total
            total += costs[0, count]
            count += 1
    return ids[:, :count], costs[:, :count]
