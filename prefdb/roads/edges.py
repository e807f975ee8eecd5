"""Arcs from the user's own edge table or line layer."""

import numpy as np
import pandas as pd

from prefdb.errors import PrefdbError
from prefdb.readers.options import Reading, ReadOptions
from prefdb.readers.table import Table, to_numbers
from prefdb.roads.edge_lines import read_lines
from prefdb.roads.edge_table import attributes, directions, open_tables
from prefdb.roads.graph import Roads, Segments, check_size
from prefdb.roads.identity import line_hashes

# With no column for direction, rows are directed edges if this share of them has an opposite row.
DIRECTED_SHARE = 0.2


def read_network(url: str, source: str, nodes: str | None, options: ReadOptions) -> Roads:
    reading = Reading()
    table, node_table = open_tables(url, source, nodes, options, reading)
    check_size(len(table.frame) // 2)
    forward, backward = directions(table)
    if backward is not None:
        table.skip(~forward & ~backward, "closed in both directions")
    lines, row, vertex_ids = read_lines(table, node_table)
    length = _lengths(table, lines, row, straight=node_table is not None)

    partner = _partners(lines, length)
    if backward is None:
        backward = np.full(len(forward), (partner >= 0).mean() < DIRECTED_SHARE)
    line, along = _arcs(forward[row], backward[row], partner)
    # Two opposite rows are one segment, drawn as the first.
    leader = np.where(partner[line] >= 0, np.minimum(line, partner[line]), line)
    order = np.lexsort((along != (leader == line), leader))
    line, along, leader = line[order], along[order], leader[order]
    used, segment = np.unique(leader, return_inverse=True)
    check_size(len(used))

    columns = {name: values[row[line]] for name, values in attributes(table, backward & forward).items()}
    by_speed = length[line] * 3.6 / columns.pop("speed_kmh").astype(float)
    given = _durations(table, row[line], along) * _share(length, row)[line]
    columns |= {"forward": along, "length_m": length[line], "duration_s": np.where(given >= 0, given, by_speed)}

    vertex_points = np.empty((max(lines.source.max(), lines.target.max()) + 1, 2))
    vertex_points[lines.target], vertex_points[lines.source] = (lines.points[lines.last], lines.points[lines.first])
    return Roads(
        Segments(lines.points, lines.first[used], lines.last[used], lines.source[used], lines.target[used]),
        segment,
        along == (leader == line),
        columns,
        vertex_points,
        {} if vertex_ids is None else {"external_id": vertex_ids},
        report={
            "rows": len(table.frame),
            "skipped": reading.skipped_counts(),
            "columns": table.source.columns,
            "notes": table.source.notes,
        },
    )


def _lengths(table: Table, lines: Segments, row: np.ndarray, straight: bool) -> np.ndarray:
    """By the geometry; but a straight line between nodes only stands in for a road of the given length."""
    if not straight or "length_m" not in table:
        return lines.length_m
    given = to_numbers(table.text("length_m"))[row]
    ratio = (given / np.maximum(lines.length_m, 1e-9))[given >= 0]
    if len(ratio) and not 0.9 < np.median(ratio) < 3:
        raise PrefdbError(
            f"{table.source.name}: the column {table.source.columns['length_m']!r} does not look like metres "
            "between those nodes. Convert it, or leave it out with --column length_m="
        )
    return np.where(given >= 0, given, lines.length_m)


def _durations(table: Table, row: np.ndarray, along: np.ndarray) -> np.ndarray:
    ahead = to_numbers(table.text("duration_s"))
    back = to_numbers(table.text("reverse_duration_s")) if "reverse_duration_s" in table else ahead
    return np.where(along, ahead[row], back[row])


def _share(length: np.ndarray, row: np.ndarray) -> np.ndarray:
    """Each line's part of its row, which a junction may have cut."""
    return (length + 1e-9) / np.bincount(row, length + 1e-9)[row]


def _partners(lines: Segments, length: np.ndarray) -> np.ndarray:
    """For each line, the one that runs back over the same points, or -1. Parallel ones pair by length."""
    everyone = np.arange(len(length))
    ahead, back = (
        line_hashes(
            Roads(lines, everyone, np.full(len(length), forward), {}, np.empty((0, 2))),
            np.arange(max(lines.source.max(), lines.target.max()) + 1, dtype=np.uint64),
        )
        for forward in (True, False)
    )
    frame = pd.DataFrame({"ahead": ahead, "back": back, "line": everyone}).iloc[np.argsort(length, kind="stable")]
    frame = frame[frame["ahead"] != frame["back"]]
    frame["rank"] = frame.groupby("ahead").cumcount()
    pairs = frame.merge(frame, left_on=["ahead", "rank"], right_on=["back", "rank"])
    partner = np.full(len(length), -1)
    partner[pairs["line_x"]] = pairs["line_y"]
    return partner


def _arcs(forward: np.ndarray, backward: np.ndarray, partner: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each arc's line, and whether it runs along it. An opposite row stands for a row's way back."""
    line, against = np.nonzero(np.column_stack([forward, backward & ~((partner >= 0) & forward[partner])]))
    return line, against == 0
