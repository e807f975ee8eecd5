"""Storing tracks, all or none."""

import struct
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from prefdb.database import Connection, value
from prefdb.readers.options import Reading
from prefdb.readers.tracks import Track

_LINESTRING_M_WITH_SRID = 0x60000002


class Stored(NamedTuple):
    tracks: int
    points: int
    new: list[int]


def store_tracks(conn: Connection, tracks: Iterable[Track], is_demo: bool = False) -> Stored:
    """Inside the caller's transaction. A track that is already stored is passed over."""
    conn.execute("""
        CREATE TEMP TABLE incoming (place bigint, key bytea, external_id text, driver text, fixes integer,
                                    started_at timestamptz, edges text[], geom bytea) ON COMMIT DROP""")
    count = points = 0
    with conn.cursor().copy("COPY incoming FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(["int8", "bytea", "text", "text", "int4", "timestamptz", "text[]", "bytea"])
        for count, track in enumerate(tracks, 1):
            points += len(track.lon)
            labels = (count, track.key, track.external_id, track.driver)
            copy.write_row((*labels, len(track.lon), _start(track), track.edges, _ewkb(track)))
    new = value(
        conn,
        """
        WITH stored AS (
            INSERT INTO track (key, external_id, driver, fixes, started_at, edges, geom, is_demo)
            SELECT key, external_id, driver, fixes, started_at, edges, ST_GeomFromEWKB(geom), %s
            FROM incoming ORDER BY place
            ON CONFLICT (key) DO NOTHING
            RETURNING id)
        SELECT array_agg(id) FROM stored""",
        is_demo,
    )
    return Stored(count, points, new or [])


def store_skipped_rows(conn: Connection, reading: Reading) -> None:
    sources = {source.name for source in reading.sources} | {row.source for row in reading.skipped}
    conn.execute("DELETE FROM skipped_row WHERE source = ANY(%s)", [list(sources)])
    with conn.cursor().copy("COPY skipped_row (source, row, reason) FROM STDIN") as copy:
        for row in dict.fromkeys(reading.skipped):
            copy.write_row(row)


def _start(track: Track) -> datetime | None:
    start = np.fmin.reduce(track.time, initial=np.nan)
    return None if np.isnan(start) else datetime.fromtimestamp(start, UTC)


def _ewkb(track: Track) -> bytes | None:
    if not len(track.lon):
        return None
    fixes = np.column_stack([track.lon, track.lat, track.time]).astype("<f8", copy=False)
    fixes = fixes if len(fixes) > 1 else fixes.repeat(2, axis=0)
    return struct.pack("<BIII", 1, _LINESTRING_M_WITH_SRID, 4326, len(fixes)) + fixes.tobytes()
