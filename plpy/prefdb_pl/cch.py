"""The one CCH behind personal routes, training and cch_dijkstra. It needs no database."""

import functools
import math
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from prefdb_pl.kernels import customization, hierarchy, query
from prefdb_pl.kernels.customization import LANES, Triangles
from prefdb_pl.kernels.groups import group
from prefdb_pl.kernels.hierarchy import Hierarchy
from prefdb_pl.kernels.jit import frozen
from prefdb_pl.kernels.query import Metric, Search

Array = NDArray[Any]
Record = TypeVar("Record")
MAX_SHORTCUTS = 400_000_000


class TooDenseError(ValueError):
    """The graph has no small separators, unlike a road network."""


def record(kind: type[Record], arrays: Mapping[str, Array]) -> Record:
    """A kernel's tuple, filled by name."""
    return kind(*(frozen(arrays[name]) for name in kind._fields))  # type: ignore[attr-defined]


def build(count: int, tail: Array, head: Array) -> dict[str, Array]:
    """Order and contract a graph with nodes from 0 to `count`. Returns the arrays of a `Cch`."""
    tail, head = tail.astype(np.int64), head.astype(np.int64)
    rank = _nested_dissection(*_undirected(count, tail, head))
    place, parent = hierarchy.elimination_tree(*_undirected(count, rank[tail], rank[head]))
    rank = place[rank].astype(np.int64)

    edges = np.flatnonzero(tail != head)
    tail, head, loops = rank[tail[edges]], rank[head[edges]], len(tail) - len(edges)
    first_edge, order = group(2 * np.minimum(tail, head) + (tail > head), 2 * count)
    edge_upper = np.maximum(tail, head)[order].astype(np.uint32)
    first, upper, edge_shortcut = hierarchy.contract(first_edge, edge_upper, MAX_SHORTCUTS)
    if not len(first):
        raise TooDenseError(f"the graph needs more than {MAX_SHORTCUTS:,} shortcuts")
    shortcut = np.full(len(edges) + loops, len(upper))
    shortcut[edges[order]] = edge_shortcut
    row = np.repeat(np.arange(2 * count, dtype=np.uint32), np.diff(first))
    first_below, below = group(2 * upper.astype(np.int64) + row % 2, 2 * count)

    parts = (rank, parent, first, upper, row // 2, first_below, below, shortcut, first_edge, edges[order])
    built = Hierarchy(*(frozen(part, np.uint32) for part in parts))
    return built._asdict() | customization.find_triangles(built)._asdict()


def _undirected(count: int, one: Array, other: Array) -> tuple[Array, Array]:
    pairs = np.sort(np.concatenate([one * count + other, other * count + one])[np.tile(one != other, 2)])
    node, neighbour = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], max(count, 1))
    return group(node, count)[0], neighbour.astype(np.uint32)


def _nested_dissection(first: Array, neighbour: Array) -> Array:
    import pymetis

    if not len(neighbour):
        return np.arange(len(first) - 1)
    graph = pymetis.CSRAdjacency(first.astype(np.int64), neighbour.astype(np.int64))
    # Trying three separators and allowing uneven halves makes searches a fifth smaller.
    options = pymetis.Options(nseps=3, ufactor=400, seed=0)
    return np.asarray(pymetis.nested_dissection(graph, options=options)[1], np.int64)


def lanes(rows: int) -> Array:
    """An empty table for LANES metrics, each row on one cache line."""
    spare = np.empty((rows + 1) * LANES, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][: rows * LANES].reshape(rows, LANES)


class Cch:
    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.hierarchy = record(Hierarchy, arrays)
        self.triangles = record(Triangles, arrays)
        self.search = functools.cache(self._new_search)

    def customize(self, cost: Array, weight: Array | None = None) -> Array:
        """The shortcuts' weights, for a vector of edge costs or a table with LANES columns of them."""
        size = len(self.hierarchy.upper) + 1
        if len(cost) != len(self.hierarchy.shortcut) or cost.shape[1:] not in ((), (LANES,)):
            raise ValueError("expected a cost for each edge")
        if weight is None:
            weight = lanes(size) if cost.ndim == 2 else np.empty(size, cost.dtype)
        run = customization.customize_lanes if cost.ndim == 2 else customization.customize
        run(self.hierarchy, self.triangles, cost, weight)
        return weight

    def metric(self, cost: Array, weight: Array | None = None, queries: int = 1 << 20) -> Metric:
        """A metric that remembers the shortcuts it has split, in memory fit for about so many queries."""
        weight = self.customize(cost) if weight is None else weight
        slots = 1 << math.ceil(math.log2(min(len(weight), 256 * queries + 1, 1 << 21)))
        return Metric(frozen(cost), frozen(weight), np.zeros((slots, 3), np.uint32))

    def paths(self, metric: Metric, sources: Array, targets: Array) -> tuple[Array, Array, Array]:
        """Each pair's cost, and its edges `edges[first[i] : first[i + 1]]`, as (costs, first, edges)."""
        return query.shortest_paths(
            self.hierarchy, metric, self.search(metric.weight.dtype), sources, targets
        )

    def _new_search(self, dtype: Any) -> Search:
        count, edges = len(self.hierarchy.rank), len(self.hierarchy.shortcut)
        return Search(
            distance=np.full((2, count), np.inf, dtype),
            reached_by=np.empty((2, count + 1), np.uint32),
            stack=np.empty(3 * count + edges + 2, np.uint32),
            path=np.empty(2 * count + edges, np.uint32),
        )
