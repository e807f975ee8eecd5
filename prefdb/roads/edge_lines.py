"""Where the user's edges lie, and which of them meet."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from prefdb.readers.geometry import read_positions, read_shapes, to_lonlat
from prefdb.readers.table import Table
from prefdb.roads.edge_table import identifiers
from prefdb.roads.graph import Segments, ranges


class Lines(NamedTuple):
    segments: Segments
    row: np.ndarray  # of the table, for each segment
    vertex_ids: np.ndarray | None  # the user's


def read_lines(edges: Table, nodes: Table | None) -> Lines:
    """Rows meet where they name the same node or, if they name none, where they share a point."""
    named = "source" in edges and "target" in edges and identifiers(edges, "source").notna().any()
    if not named and nodes is None:
        return _joined_by_points(*_drawn(edges, whole=False))
    ends = pd.concat([identifiers(edges, "source"), identifiers(edges, "target")])
    edges.skip(ends.isna().to_numpy().reshape(2, -1).any(axis=0), "no source or target")
    points, line, row = _drawn(edges, whole=True) if nodes is None else _straight(edges, nodes, ends)
    vertex, ids = pd.factorize(ends.to_numpy(object).reshape(2, -1)[:, row].ravel())
    first = np.flatnonzero(np.diff(line, prepend=-1))
    segments = Segments(points, first, np.append(first[1:], len(line)) - 1, *vertex.reshape(2, -1))
    _draw_from_source(segments)
    return Lines(segments, row, ids)


def _drawn(edges: Table, whole: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The points of all lines, the line of each point, and the row of each line."""
    shapes = read_shapes(edges)
    edges.skip((shapely.get_dimensions(shapes) != 1) | shapely.is_empty(shapes), "not a line")
    if whole:
        several = shapely.get_num_geometries(shapes) > 1
        shapes[several] = shapely.line_merge(shapes[several])
        edges.skip(shapely.get_num_geometries(shapes) != 1, "its parts do not join")
    parts, row = shapely.get_parts(np.where(edges.kept, shapes, None), return_index=True)
    xy, line = shapely.get_coordinates(parts, return_index=True)
    points = np.column_stack(to_lonlat(edges, *xy.T))
    edges.skip(np.isin(np.arange(len(shapes)), row[line[np.isnan(points[:, 0])]]), "off the globe")
    kept = edges.kept[row[line]]
    used, line = np.unique(line[kept], return_inverse=True)
    return points[kept], line, row[used]


def _straight(edges: Table, nodes: Table, ends: pd.Series) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same, for straight lines between nodes."""
    if "geom" in nodes:
        shapes = read_shapes(nodes)
        x, y = shapely.get_x(shapes), shapely.get_y(shapes)
    else:
        x, y = read_positions(nodes)
    places = pd.DataFrame(np.column_stack(to_lonlat(nodes, x, y)), identifiers(nodes, "node_id"))
    places = places[places.index.notna()].dropna()
    known = places[~places.index.duplicated()]
    if (moved := (known.loc[places.index].to_numpy() != places.to_numpy()).any(axis=1)).any():
        twice = identifiers(nodes, "node_id") == places.index[moved][0]
        raise nodes.error("node_id", twice, "is in two places. Give each node one row.")
    points = known.reindex(ends).to_numpy().reshape(2, -1, 2).swapaxes(0, 1)
    edges.skip(np.isnan(points).any(axis=(1, 2)), f"a node is not in {nodes.source.name}")
    row = np.flatnonzero(edges.kept)
    return points[row].reshape(-1, 2), np.arange(2 * len(row)) // 2, row


def _places(points: np.ndarray) -> np.ndarray:
    """The same number for points that agree to seven decimals, about a centimetre."""
    lon, lat = np.rint(points * 1e7).astype(np.int64).T
    return pd.factorize((lon << 32) + lat)[0]


def _joined_by_points(points: np.ndarray, line: np.ndarray, row: np.ndarray) -> Lines:
    place = _places(points)
    joined = np.append(line[1:] == line[:-1], False)
    # Counting distinct neighbours, so that a road drawn once for each direction is not cut at every point.
    here, there = place[joined], place[1:][joined[:-1]]
    steps = np.unique((np.minimum(here, there) << 32 | np.maximum(here, there))[here != there])
    is_vertex = np.bincount(np.append(steps >> 32, steps & 0xFFFFFFFF), minlength=place.max() + 1) > 2
    is_vertex[place[~joined | ~np.roll(joined, 1)]] = True
    cuts = np.flatnonzero(is_vertex[place])
    starts = np.flatnonzero(joined[cuts])
    first, last = cuts[starts], cuts[starts + 1]
    # A repeated point at a vertex is no segment, unless it is the whole line.
    moves = (last > first + 1) | (place[first] != place[last]) | (~np.roll(joined, 1)[first] & ~joined[last])
    first, last = first[moves], last[moves]
    vertex = pd.factorize(place[np.append(first, last)])[0]
    return Lines(Segments(points, first, last, *vertex.reshape(2, -1)), row[line[first]], None)


def _draw_from_source(segments: Segments) -> None:
    """Turn round the lines drawn from target to source, as their neighbours' ends show."""
    start, end = _places(segments.points[np.append(segments.first, segments.last)]).reshape(2, -1)
    source, target = segments.source << 32, segments.target << 32
    claims = np.concatenate([source | start, target | end, source | end, target | start])
    _, claim, votes = np.unique(claims, return_inverse=True, return_counts=True)
    as_drawn, turned = votes[claim].reshape(2, 2, -1).sum(axis=1)
    first, last = segments.first[turned > as_drawn], segments.last[turned > as_drawn]
    segments.points[ranges(first, last - first + 1)] = segments.points[ranges(last, last - first + 1, -1)]
