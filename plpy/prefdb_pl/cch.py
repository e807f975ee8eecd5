"""The one CCH behind personal routes, training and cch_dijkstra. It needs no database."""

import functools
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from prefdb_pl.kernels import customization, hierarchy, query
from prefdb_pl.kernels.customization import LANES, Triangles
from prefdb_pl.kernels.groups import group
from prefdb_pl.kernels.hierarchy import Hierarchy
from prefdb_pl.kernels.jit import frozen
from prefdb_pl.kernels.pruning import Lean, prune
from prefdb_pl.kernels.query import Metric, Search
from prefdb_pl.kernels.unpacking import Memo

Array = NDArray[Any]
Record = TypeVar("Record")
MAX_SHORTCUTS = 400_000_000
MAX_REMEMBERED = 500_000  # shortcuts
WORTH_PRUNING = 3000  # queries


class TooDenseError(ValueError):
    """The graph has no small separators, unlike a road network."""


def record(kind: type[Record], arrays: Mapping[str, Array]) -> Record:
    """A kernel's tuple, filled by name."""
    return kind(*(frozen(arrays[name]) for name in kind._fields))  # type: ignore[attr-defined]


def build(count: int, tail: Array, head: Array, together: Array | None = None) -> dict[str, Array]:
    """Order and contract a graph with nodes from 0 to `count`. Returns the arrays of a `Cch`.

    Nodes with the same label in `together`, such as the two directions of a road, are dissected as one.
    """
    tail, head = tail.astype(np.int64), head.astype(np.int64)
    labels = np.arange(count) if together is None else together
    _, part, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    rank = _nested_dissection(*_undirected(len(sizes), part[tail], part[head]), sizes)[part]
    rank, parent = _postorder(_ranks(rank, count), tail, head)
    rank = _ranks(hierarchy.by_crossing(parent, rank[tail], rank[head]), 3 * count)[rank]
    rank, parent = _postorder(rank, tail, head)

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

    edge, next_edge = hierarchy.edge_lists(shortcut, len(upper) + 1)

    parts = (rank, parent, first, upper, row // 2, first_below, below, shortcut)
    built = Hierarchy(*(frozen(part, np.uint32) for part in parts), frozen(edge), frozen(next_edge))  # type: ignore[call-arg]
    return built._asdict() | customization.find_triangles(built)._asdict()


def _ranks(keys: Array, limit: int) -> Array:
    """Each key's place in a stable sort."""
    rank = np.empty(len(keys), np.int64)
    rank[group(keys, limit)[1]] = np.arange(len(keys))
    return rank


def _postorder(rank: Array, tail: Array, head: Array) -> tuple[Array, Array]:
    tail, head = rank[tail], rank[head]
    first, order = group(np.maximum(tail, head), len(rank))
    place, parent = hierarchy.elimination_tree(first, np.minimum(tail, head)[order].astype(np.uint32))
    return place[rank].astype(np.int64), parent


def _undirected(count: int, one: Array, other: Array) -> tuple[Array, Array]:
    pairs = np.sort(np.concatenate([one * count + other, other * count + one])[np.tile(one != other, 2)])
    node, neighbour = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], max(count, 1))
    return group(node, count)[0], neighbour.astype(np.uint32)


def _nested_dissection(first: Array, neighbour: Array, sizes: Array) -> Array:
    import pymetis

    if not len(neighbour):
        return np.arange(len(first) - 1)
    graph = pymetis.CSRAdjacency(first.astype(np.int64), neighbour.astype(np.int64))
    # Trying three separators and allowing uneven halves makes searches a fifth smaller.
    options = pymetis.Options(nseps=3, ufactor=400, seed=0)
    return np.asarray(pymetis.nested_dissection(graph, vweights=sizes, options=options)[1], np.int64)


def lanes(rows: int) -> Array:
    """An empty table for LANES metrics, each row on one cache line."""
    spare = np.empty((rows + 1) * LANES, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][: rows * LANES].reshape(rows, LANES)


class Cch:
    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.hierarchy = record(Hierarchy, arrays)
        self.triangles = record(Triangles, arrays)
        self.search = functools.cache(functools.partial(_new_search, self.hierarchy))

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

    def pruned(self, weight: Array) -> dict[str, Array]:
        """The arrays of a `Lean`, which speeds searches up by a third and takes as long as customizing."""
        first, kept = prune(self.hierarchy, weight)
        return Lean(first, kept, self.hierarchy.upper[kept], weight[kept])._asdict()

    def metric(
        self, cost: Array, weight: Array | None = None, queries: int = 1000, lean: Mapping[str, Array] | None = None
    ) -> Metric:
        """A metric made ready for about so many queries."""
        weight = self.customize(cost) if weight is None else weight
        if lean is None:
            none = np.empty(0, np.uint32)
            lean = self.pruned(weight) if queries >= WORTH_PRUNING else Lean(none, none, none, weight[:0])._asdict()
        unpacked = max(128, len(weight) >> 15)  # by a query: paths are longer in a larger graph
        slots = 1 << min(len(weight), unpacked * queries, MAX_REMEMBERED).bit_length()
        memo = Memo(np.zeros((slots, 2), np.int64), np.empty(4 * slots, np.uint32), np.zeros(1, np.int64))
        return Metric(frozen(cost), frozen(weight), record(Lean, lean), memo)

    def paths(self, metric: Metric, sources: Array, targets: Array) -> tuple[Array, Array, Array]:
        """Each pair's cost, and its edges `edges[first[i] : first[i + 1]]`, as (costs, first, edges)."""
        order = np.argsort(self.hierarchy.rank[sources])  # searches from nearby ranks read the same memory
        return query.shortest_paths(self.hierarchy, metric, self.search(metric.weight.dtype), sources, targets, order)


def _new_search(h: Hierarchy, dtype: Any) -> Search:
    count, edges = len(h.rank), len(h.shortcut)
    return Search(
        distance=np.full((2, count), np.inf, dtype),
        reached_by=np.empty((2, count + 1), np.uint32),
        stack=np.empty(4 * count + edges + 4, np.uint32),
        path=np.empty(2 * count + edges, np.uint32),
    )
