"""Cut OpenStreetMap ways into arcs."""

from collections import Counter
from pathlib import Path

import numpy as np

from prefdb.errors import PrefdbError
from prefdb.roads.graph import Roads, Segments, check_size
from prefdb.roads.osm_file import OsmFile
from prefdb.roads.restrictions import find_bans
from prefdb.roads.tags import Access, Node, Side


def read_osm(path: Path) -> Roads:
    """The roads that cars may use in a PBF or XML file."""
    file = OsmFile(path).read()
    node_ids, points, way, joined = _drawn_nodes(file)
    if not len(node_ids):
        raise PrefdbError(f"{path} has no roads for cars. Use an extract with `highway` ways and all of their nodes.")
    nodes = _meanings(file, node_ids)

    _, node, uses = np.unique(node_ids, return_inverse=True, return_counts=True)
    is_end = ~joined | ~np.roll(joined, 1)
    cuts = np.flatnonzero(is_end | (uses[node] > 1) | (nodes["access"] != Access.OPEN))
    _, vertex_cut, vertex = np.unique(node[cuts], return_index=True, return_inverse=True)
    starts = np.flatnonzero(joined[cuts])
    check_size(len(starts))
    segments = Segments(points, cuts[starts], cuts[starts + 1], vertex[starts], vertex[starts + 1])

    at = cuts[vertex_cut]
    roads = Roads(
        segments,
        *_arcs(file, segments, way[segments.first], nodes),
        vertex_points=points[at],
        vertex_columns={
            "osm_node_id": node_ids[at],
            "blocked": nodes["access"][at] == Access.CLOSED,
            "restricted": nodes["access"][at] == Access.RESTRICTED,
        },
    )
    roads.bans, unplaced = find_bans(roads, file.restrictions)
    kept = np.unique(way).tolist()
    roads.report = {
        "ways": len(kept),
        "dropped_ways": dict(file.dropped_ways + Counter({"outside the map": len(file.way_ids) - len(kept)})),
        "unread_maxspeeds": sum(file.kinds[file.way_kinds[index]].unread_maxspeed for index in kept),
        "restrictions": len(file.restrictions) - unplaced.total(),
        "ignored_restrictions": dict(file.ignored_restrictions + unplaced),
    }
    return roads


def _drawn_nodes(file: OsmFile) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each way's nodes, end to end: id, place, way, and whether the road goes on to the next one.

    Repeated nodes are left out, and a way is broken wherever the file lacks a node.
    """
    ids = np.frombuffer(file.node_ids, np.int64)
    points = np.frombuffer(file.coordinates).reshape(-1, 2)
    way = np.repeat(np.arange(len(file.way_ids)), file.way_sizes)
    fresh = np.ones(len(ids), bool)
    fresh[1:] = (ids[1:] != ids[:-1]) | (way[1:] != way[:-1])
    ids, points, way = ids[fresh], points[fresh], way[fresh]
    placed = ~np.isnan(points[:, 0])
    joined = np.zeros(len(ids), bool)
    joined[:-1] = (way[1:] == way[:-1]) & placed[1:] & placed[:-1]
    used = joined | np.roll(joined, 1)
    return ids[used], points[used], way[used], joined[used]


def _meanings(file: OsmFile, node_ids: np.ndarray) -> dict[str, np.ndarray]:
    """Each field of `Node`, for each of these nodes."""
    table = np.zeros((len(node_ids), len(Node._fields)), np.int8)
    if (tagged := np.flatnonzero(np.isin(node_ids, list(file.nodes)))).size:
        table[tagged] = [file.nodes[node] for node in node_ids[tagged].tolist()]
    return dict(zip(Node._fields, table.T, strict=True))


def _arcs(
    file: OsmFile, segments: Segments, segment_way: np.ndarray, nodes: dict[str, np.ndarray]
) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
    """An arc for each open direction of each segment: its segment, direction and columns."""
    sides = [side for kind in file.kinds for side in (kind.forward, kind.backward)]
    segment_kind = np.array(file.way_kinds)[segment_way]
    is_open = np.array([side is not None for side in sides]).reshape(-1, 2)
    segment, backward = np.nonzero(is_open[segment_kind])
    way, kind, forward = segment_way[segment], segment_kind[segment], backward == 0
    columns = {
        name: np.array([side and side[index] for side in sides], object)[2 * kind + backward]
        for index, name in enumerate(Side._fields)
    }

    length = segments.length_m[segment]
    by_speed = length * 3.6 / columns.pop("speed_kmh").astype(float)
    crossing_s = np.array([kind.duration_s for kind in file.kinds], float)[kind]
    way_length = np.maximum(np.bincount(segment_way, segments.length_m), 1e-9)[way]
    columns["duration_s"] = np.where(np.isnan(crossing_s), by_speed, crossing_s * length / way_length)

    def passed(thing: str) -> np.ndarray:
        """How many an arc meets after its source, up to and including its target."""
        first, last = segments.first[segment], segments.last[segment]
        ahead, behind = (np.append(0, np.cumsum(nodes[f"{thing}_{side}"])) for side in ("forward", "backward"))
        return np.where(forward, ahead[last + 1] - ahead[first + 1], behind[last] - behind[first])

    starts_way = np.diff(segment_way, prepend=-1)[segment] != 0
    calmed = np.array([kind.calmed for kind in file.kinds])[kind] & starts_way
    columns["traffic_obstacles"] = passed("obstacle") + calmed
    columns["traffic_signals"] = passed("signal")
    columns["osm_way_id"] = np.array(file.way_ids)[way]
    columns["name"] = np.array(file.way_names, object)[way]
    return segment, forward, columns
