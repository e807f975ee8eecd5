"""A whole import of trips: read, store, match, and account for every trip."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from prefdb import network, progress
from prefdb.database import Connection, Database, value
from prefdb.readers.options import Reading, ReadOptions
from prefdb.readers.tracks import Track, read_query, read_tracks
from prefdb.trips.matching import match_pending
from prefdb.trips.overlaps import merge_overlaps
from prefdb.trips.store import store_skipped_rows, store_tracks


def import_trips(
    db: Database, paths: Sequence[Path], options: ReadOptions, query: str | None = None, is_demo: bool = False
) -> dict[str, Any]:
    reading = Reading()
    with db.writer() as conn:
        with conn.transaction(), progress.step("Reading trips"):
            if not is_demo:
                network.leave_demo(conn)
            options = network.on_map(conn, options)
            last_trip = value(conn, "SELECT coalesce(max(id), 0) FROM trip")
            points = store_tracks(conn, _read(db, paths, query, options, reading), is_demo)
            merge_overlaps(conn)
            store_skipped_rows(conn, reading)
        match_pending(db, conn)
        statuses = _statuses(conn, last_trip)
    return {
        "trips": sum(statuses.values()),
        "points": points,
        "matched": statuses.pop("matched", 0),
        "skipped": statuses,
        "skipped_rows": reading.skipped_counts(),
    }


def dry_run(db: Database | None, paths: Sequence[Path], options: ReadOptions, query: str | None) -> dict[str, Any]:
    reading = Reading()
    options = network.on_any_map(db, options)
    sizes = [len(track.lon) for track in _read(db, paths, query, options, reading)]
    progress.say(reading.describe())
    return {
        "trips": len(sizes),
        "points": sum(sizes),
        "matched": 0,
        "skipped": {},
        "skipped_rows": reading.skipped_counts(),
    }


def _read(
    db: Database | None, paths: Sequence[Path], query: str | None, options: ReadOptions, reading: Reading
) -> Iterator[Track]:
    if paths:
        yield from read_tracks(paths, options, reading)
    if db and query:
        yield from read_query(db.url, query, options, reading)


def _statuses(conn: Connection, last_trip: int) -> dict[str, int]:
    """Of the trips in the tracks just read. One that was there before, or comes twice, is counted apart."""
    query = """
        SELECT CASE WHEN id <= %s OR copy > 1 THEN 'already_imported' ELSE status END, count(*)
        FROM (SELECT trip.id, status, row_number() OVER (PARTITION BY trip.id) AS copy
              FROM imported JOIN trip USING (track_id)
              WHERE NOT merged OR trip.started_at <= ended_at
                    AND trip.started_at + coalesce(duration_s, 0) * interval '1 s' >= imported.started_at) trips
        GROUP BY 1 ORDER BY 2 DESC, 1"""
    return dict(conn.execute(query, [last_trip]).fetchall())
