"""Storing tracks, all or none."""

import struct
from collections.abc import Iterable
from datetime import UTC, datetime

import numpy as np

from prefdb.database import Connection
from prefdb.readers.options import Reading
from prefdb.readers.table import Floats
from prefdb.readers.tracks import Track

_LINESTRING_M = 2002


def store_tracks(conn: Connection, tracks: Iterable[Track], is_demo: bool = False) -> int:
    """Inside the caller's transaction. A track that is already stored is passed over. Returns the fixes read.

    The temporary table `imported` then has a row for each track read, with the track that holds it.
    """
    conn.execute("""
        CREATE TEMP TABLE incoming (
            place bigint, key bytea, external_id text, driver text, by_fix boolean, fixes integer,
            started_at timestamptz, ended_at timestamptz, edges text[], wkb bytea) ON COMMIT DROP;
        ALTER TABLE incoming ALTER wkb SET STORAGE EXTERNAL""")
    points = 0
    with conn.cursor().copy("COPY incoming FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(
            ["int8", "bytea", "text", "text", "bool", "int4", "timestamptz", "timestamptz", "text[]", "bytea"]
        )
        for place, track in enumerate(tracks):
            points += len(track.lon)
            labels = (place, track.key, track.external_id, track.driver, track.by_fix, len(track.lon))
            fixes = np.column_stack([track.lon, track.lat, track.time[: len(track.lon)]])
            copy.write_row((*labels, *period(track.time), track.edges, to_wkb(fixes)))
    conn.execute(
        """
        WITH stored AS (
            INSERT INTO track (key, external_id, driver, fixes, started_at, ended_at, edges, twkb, is_demo)
            SELECT key, external_id, driver, _count_fixes(twkb, fixes), started_at, ended_at, edges, twkb, %s
            FROM incoming, LATERAL (SELECT _pack(ST_GeomFromWKB(wkb)) AS twkb OFFSET 0) packed
            ORDER BY place
            ON CONFLICT (key) DO NOTHING
            RETURNING id)
        INSERT INTO pending_track TABLE stored""",
        [is_demo],
    )
    conn.execute("""
        CREATE TEMP TABLE imported AS
        SELECT id AS track_id, by_fix, false AS merged, incoming.started_at, incoming.ended_at
        FROM incoming JOIN track USING (key);
        ANALYZE imported""")
    return points


def store_skipped_rows(conn: Connection, reading: Reading) -> None:
    sources = {source.name for source in reading.sources} | {row.source for row in reading.skipped}
    conn.execute("DELETE FROM skipped_row WHERE source = ANY(%s)", [list(sources)])
    with conn.cursor().copy("COPY skipped_row (source, row, reason) FROM STDIN") as copy:
        for row in dict.fromkeys(reading.skipped):
            copy.write_row(row)


def period(time: Floats) -> list[datetime | None]:
    """The first and the last known time."""
    ends = (np.fmin.reduce(time, initial=np.nan), np.fmax.reduce(time, initial=np.nan))
    return [None if np.isnan(end) else datetime.fromtimestamp(round(end, 3), UTC) for end in ends]


def to_wkb(fixes: Floats) -> bytes | None:
    """Rows of longitude, latitude and time, as `track.geom` has them."""
    if not len(fixes):
        return None
    fixes = np.where(np.isnan(fixes), -1, fixes).repeat(1 if len(fixes) > 1 else 2, axis=0)
    return struct.pack("<BII", 1, _LINESTRING_M, len(fixes)) + fixes.astype("<f8", copy=False).tobytes()
