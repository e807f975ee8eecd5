"""Named graphs: any pgRouting edges query on the CCH.

Every edge is contracted in both directions, a closed one at infinite cost. So one hierarchy serves
directed and undirected queries, and any change of costs leaves it as it is.
"""

import functools
import hashlib
import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from prefdb_pl import bundles, cache, cch, db
from prefdb_pl.cch import Array, Cch
from prefdb_pl.kernels import many
from prefdb_pl.kernels.hierarchy import DOWN, UP
from prefdb_pl.kernels.query import Metric
from prefdb_pl.kernels.tracing import LARGEST, path_rows

MAX_PAIRS = 10_000_000
_EDGE = [("id", "i8"), ("source", "i8"), ("target", "i8"), ("cost", "f8"), ("reverse_cost", "f8")]


def store(graph_id: int, packed: bytes | None) -> tuple[int, int]:
    """Returns the numbers of vertices and edges."""
    edges = db.column(packed, _EDGE)
    # The same graph in another row order is the same graph.
    edges = edges[np.lexsort((edges["id"], edges["target"], edges["source"]))]
    vertex_id, ends = np.unique(np.append(edges["source"], edges["target"]), return_inverse=True)
    topology = np.frombuffer(hashlib.sha256(vertex_id.tobytes() + ends.tobytes()).digest(), np.uint8)
    name = f"graph {graph_id} hierarchy"
    digest = bundles.digest_of(name)
    if not (digest and np.array_equal(bundles.load(name, digest)["topology"], topology)):
        try:
            arrays = cch.build(len(vertex_id), ends, np.roll(ends, len(edges)))
        except cch.TooDenseError as error:
            db.fail(str(error), "A CCH suits graphs like road networks; use pgr_dijkstra.", db.LIMIT_EXCEEDED)
        bundles.save(name, arrays | {"vertex_id": vertex_id, "tail": ends.astype(np.uint32), "topology": topology})
    cost = np.append(edges["cost"], edges["reverse_cost"])
    if np.isnan(cost).any():
        db.fail("an edge's cost is NaN", "A negative cost closes a direction.")
    cost = np.where(cost >= 0, np.minimum(cost + 0.0, LARGEST), np.inf)
    bundles.save(f"graph {graph_id} costs", {"edge_id": edges["id"], "cost": cost})
    return len(vertex_id), len(edges)


def drop(graph_id: int) -> None:
    for part in ("hierarchy", "costs"):
        bundles.drop(f"graph {graph_id} {part}")
    cache.drop(f"graph-{graph_id}")


class Graph:
    def __init__(self, graph_id: int, costs: str, hierarchy: str) -> None:
        self.topic, self.key = f"graph-{graph_id}", costs + hierarchy
        self.arrays = bundles.load(f"graph {graph_id} hierarchy", hierarchy) | bundles.load(
            f"graph {graph_id} costs", costs
        )
        self.cch = Cch(self.arrays)
        self._metrics: dict[bool, Metric] = {}

    def metric(self, directed: bool) -> Metric:
        def customize() -> dict[str, Array]:
            cost = self.arrays["cost"]
            cost = cost if directed else np.minimum(cost, np.roll(cost, len(cost) // 2))
            weight = self.cch.customize(cost)
            return {"cost": cost, "weight": weight} | self.cch.pruned(weight)

        if directed not in self._metrics:
            arrays = cache.arrays(self.topic, f"{self.key}-{directed}", customize, keep=3)
            self._metrics[directed] = self.cch.metric(arrays["cost"], arrays["weight"], lean=arrays)
        return self._metrics[directed]

    def vertices(self, ids: list[int]) -> Array:
        """Sorted and each once, as pgRouting takes them. It knows no path to a vertex that is not there."""
        known, wanted = self.arrays["vertex_id"], np.array(sorted(set(ids)), np.int64)
        places = known.searchsorted(wanted)
        return places[places < known.searchsorted(wanted, "right")]

    def pairs(self, starts: list[int], ends: list[int], paired: bool) -> tuple[Array, Array]:
        if paired:
            known = self.arrays["vertex_id"]
            given = np.unique(np.array([starts, ends], np.int64), axis=1)
            sources, targets = np.searchsorted(known, given[:, np.isin(given, known).all(axis=0)])
        else:
            sources, targets = self.vertices(starts), self.vertices(ends)
            _limit(len(sources) * len(targets))
            sources, targets = sources.repeat(len(targets)), targets[None].repeat(len(sources), 0).ravel()
        apart = sources != targets
        return sources[apart], targets[apart]


@functools.lru_cache(maxsize=4)
def _open(graph_id: int, digests: str) -> Graph:
    return Graph(graph_id, *digests.split())


def _graph(name: str, starts: list[Any], ends: list[Any]) -> Graph:
    found = db.query("SELECT * FROM prefdb._readable_graph($1::text)", name)
    if not found:
        db.fail(f'there is no graph "{name}"', "Make it with cch_build(name, edges_sql).", db.UNDEFINED_OBJECT)
    if not all(isinstance(vertex, int) for vertex in (*starts, *ends)):
        db.fail("vertices must be a one-dimensional array with no NULL")
    return _open(found[0]["id"], found[0]["digests"])


def _limit(pairs: int) -> None:
    if pairs > MAX_PAIRS:
        db.fail(f"one call takes at most {MAX_PAIRS:,} pairs, not {pairs:,}", "Ask in blocks.", db.LIMIT_EXCEEDED)


def paths(name: str, starts: list[int], ends: list[int], paired: bool, directed: bool) -> Any:
    """For each piece of each path: the path's ends, the rows before the piece, and pgr_dijkstra's other columns."""
    graph = _graph(name, starts, ends)
    return _paths(graph, graph.metric(directed), *graph.pairs(starts, ends, paired))


def _paths(graph: Graph, metric: Metric, sources: Array, targets: Array) -> Any:
    """Apart from the checks, as PL/Python rewords an error that a generator raises."""
    arrays = graph.arrays
    scratch = graph.cch.search(metric.weight.dtype).stack
    for chunk in db.chunks(len(sources), 256):
        _, first, edges = graph.cch.paths(metric, sources[chunk], targets[chunk])
        rows, ids, costs = path_rows(
            arrays["vertex_id"], arrays["edge_id"], arrays["tail"], metric.cost, first, edges, scratch
        )
        for start, end in itertools.pairwise(rows.tolist()):
            nodes, edge_ids = ids[:, start:end].tolist()
            for piece, raster in db.rasters(costs[:, start:end]):
                yield nodes[0], nodes[-1], piece.start, nodes[piece], edge_ids[piece], raster


def costs(name: str, starts: list[int], ends: list[int], paired: bool, directed: bool) -> Any:
    """pgr_dijkstraCost's columns, as arrays for some pairs at a time."""
    graph = _graph(name, starts, ends)
    metric = graph.metric(directed)
    sources, targets = graph.pairs(starts, ends, paired)
    if paired:
        found = (graph.cch.paths(metric, sources[chunk], targets[chunk])[0] for chunk in db.chunks(len(sources), 4096))
    else:
        found = _tables(graph, metric, graph.vertices(starts), graph.vertices(ends))
    return _reached(graph.arrays["vertex_id"], sources, targets, found)


def _reached(vertex_id: Array, sources: Array, targets: Array, found: Iterable[Array]) -> Any:
    done = 0
    for cost in found:
        reached = done + np.flatnonzero(np.isfinite(cost))
        yield (
            vertex_id[sources[reached]].tolist(),
            vertex_id[targets[reached]].tolist(),
            np.where(cost == LARGEST, np.inf, cost)[reached - done].tolist(),
        )
        done += len(cost)


def _tables(graph: Graph, metric: Metric, sources: Array, targets: Array) -> Any:
    """The costs between different vertices, row by row."""
    h, search = graph.cch.hierarchy, graph.cch.search(metric.weight.dtype)
    blocks = [many.spaces_of(h, metric, search, DOWN, targets[chunk]) for chunk in db.chunks(len(targets), 4096)]
    for chunk in db.chunks(len(sources) if blocks else 0, 1 + min(4096, 100_000 // max(len(targets), 1))):
        up = many.spaces_of(h, metric, search, UP, sources[chunk])
        table = np.hstack([many.cost_table(search, up, down) for down in blocks])
        yield table[sources[chunk, None] != targets]
