"""Store a road network in place of the present one, and build its line graph."""

import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from prefdb.database import Connection, rows, value
from prefdb.errors import PrefdbError
from prefdb.roads.graph import Roads
from prefdb.roads.identity import assign_ids, chunks, fingerprints

# Little-endian EWKB, with SRID 4326.
POINT = struct.pack("<BII", 1, 0x20000001, 4326)
LINESTRING = struct.pack("<BII", 1, 0x20000002, 4326)
BUILD_STEPS = ("_build_turns", "_build_states", "_mark_islands", "_refresh_feature_means")


def load_roads(
    conn: Connection, roads: Roads, source: str, timezone: str | None = None, is_demo: bool = False
) -> dict[str, Any]:
    """Replace the map, inside the caller's transaction, and return a summary.

    Rows are deleted, not truncated, so readers go on seeing the old map until the commit.
    """
    low, high = roads.segments.points.min(axis=0), roads.segments.points.max(axis=0)
    timezone = _zone(conn, timezone, roads)
    conn.execute("LOCK map IN EXCLUSIVE MODE")
    vertex_print, arc_print = fingerprints(roads)
    vertex_id, arc_id = assign_ids(conn, "vertex", vertex_print), assign_ids(conn, "arc", arc_print)
    conn.execute("DELETE FROM map; DELETE FROM vertex; DELETE FROM arc; DELETE FROM restriction")
    conn.execute(
        "INSERT INTO map (source, timezone, is_demo, bounds) "
        "VALUES (%s, %s, %s, ST_MakeEnvelope(%s, %s, %s, %s, 4326))",
        [source, timezone, is_demo, *low.tolist(), *high.tolist()],
    )

    vertices = {"id": vertex_id, "fingerprint": vertex_print, **roads.vertex_columns}
    _copy(conn, "vertex", vertices, lambda some: _points(roads.vertex_points[some]))
    arcs = {
        "id": arc_id,
        "fingerprint": arc_print,
        "source": vertex_id[roads.source],
        "target": vertex_id[roads.target],
        "twin": np.ma.array(arc_id[roads.twin], mask=roads.twin < 0),
        "forward": roads.forward,
        "length_m": roads.segments.length_m[roads.segment],
        "start_heading": np.ma.masked_invalid(roads.headings[0]),
        "end_heading": np.ma.masked_invalid(roads.headings[1]),
        **roads.arc_columns,
    }
    _copy(conn, "arc", arcs, lambda some: _lines(*roads.lines(some)))
    with conn.cursor().copy("COPY restriction (osm_relation_id, arcs) FROM STDIN") as copy:
        for relation_id, walk in roads.bans:
            copy.write_row((relation_id, arc_id[list(walk)].tolist()))

    conn.execute("SELECT _analyze('restriction, vertex (id, blocked, restricted), arc (id, source, target)')")
    for step in BUILD_STEPS:
        conn.execute(f"SELECT {step}()")
    counts = """
        SELECT (SELECT count(*) FROM vertex) AS vertices, count(*) AS arcs, (SELECT count(*) FROM turn) AS turns,
               count(*) FILTER (WHERE NOT connected) AS arcs_on_islands
        FROM arc"""
    return {"timezone": timezone, "segments": len(roads.segments.first), **rows(conn, counts)[0], **roads.report}


def _zone(conn: Connection, zone: str | None, roads: Roads) -> str:
    if zone is None:
        from tzfpy import get_tz

        # The median, as a ferry or a stray road can pull the middle of the bounds out to sea.
        zone = get_tz(*np.median(roads.vertex_points, axis=0).tolist()) or "UTC"
    known = value(conn, "SELECT min(name) FROM pg_timezone_names WHERE lower(name) = lower(%s)", zone)
    if not known:
        raise PrefdbError(f"The database knows no time zone {zone!r}. Give --timezone, as in Europe/Lisbon.")
    return known


def _copy(
    conn: Connection, table: str, columns: dict[str, np.ndarray], geoms: Callable[[np.ndarray], list[bytes]]
) -> None:
    """Binary COPY in order of id, a chunk at a time."""
    cursor = conn.execute(f"SELECT {', '.join(columns)} FROM {table} LIMIT 0")
    types = [column.type_display for column in cursor.description or ()]
    order = np.argsort(columns["id"])
    with cursor.copy(f"COPY {table} ({', '.join(columns)}, geom) FROM STDIN (FORMAT binary)") as copy:
        copy.set_types([*("bytea" if name == "jsonb" else name for name in types), "bytea"])
        for chunk in chunks(len(order)):
            some = order[chunk]
            values = [column[some].tolist() for column in columns.values()]
            if "jsonb" in types:
                # Binary jsonb is a version byte, then the text.
                at = types.index("jsonb")
                values[at] = [b"\x01" + text.encode() for text in values[at]]
            for row in zip(*values, geoms(some), strict=True):
                copy.write_row(row)


def _points(points: np.ndarray) -> list[bytes]:
    packed = points.astype("<f8").tobytes()
    return [POINT + packed[start : start + 16] for start in range(0, len(packed), 16)]


def _lines(points: np.ndarray, counts: np.ndarray) -> list[bytes]:
    packed = points.astype("<f8").tobytes()
    return [
        LINESTRING + count.to_bytes(4, "little") + packed[16 * (end - count) : 16 * end]
        for count, end in zip(counts.tolist(), np.cumsum(counts).tolist(), strict=True)
    ]
