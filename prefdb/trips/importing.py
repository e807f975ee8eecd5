"""A whole import of trips: read, store, match, and account for every trip."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from prefdb import network, progress
from prefdb.database import Connection, Database
from prefdb.readers.options import Reading, ReadOptions
from prefdb.readers.tracks import Track, read_query, read_tracks
from prefdb.trips.matching import match_pending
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
            stored = store_tracks(conn, _read(db, paths, query, options, reading), is_demo)
            store_skipped_rows(conn, reading)
        match_pending(db, conn)
        statuses = _statuses(conn, stored.new)
    if known := stored.tracks - len(stored.new):
        statuses["already_imported"] = known
    return {
        "trips": sum(statuses.values()),
        "points": stored.points,
        "matched": statuses.pop("matched", 0),
        "skipped": statuses,
        "skipped_rows": reading.skipped_counts(),
    }


def dry_run(
    db: Database | None, paths: Sequence[Path], options: ReadOptions, query: str | None
) -> dict[str, Any]:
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
        with db.connect() as conn:
            conn.execute("RESET search_path")  # the user's own tables
            yield from read_query(conn, query, options, reading)


def _statuses(conn: Connection, tracks: list[int]) -> dict[str, int]:
    query = """
        SELECT status, count(*) FROM trip JOIN unnest(%s::int8[]) track_id USING (track_id)
        GROUP BY status ORDER BY count(*) DESC, status"""
    return dict(conn.execute(query, [tracks]).fetchall())
