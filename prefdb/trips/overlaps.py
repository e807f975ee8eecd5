"""Exports of one vehicle's fixes that overlap in time, joined so that no trip is stored twice."""

import numpy as np
from numpy.typing import NDArray

from prefdb.database import Connection, value
from prefdb.readers.table import Floats
from prefdb.trips.store import period, to_wkb

# A joined track is matched again whole, so past this size the newer one only loses what the older has.
MAX_JOINED_FIXES = 1_000_000
SAME_PLACE_DEGREES = 2e-4


def merge_overlaps(conn: Connection) -> None:
    """For the new tracks in `imported`, inside the caller's transaction."""
    pairs = conn.execute("""
        SELECT DISTINCT new.id, old.id
        FROM imported JOIN pending_track USING (track_id)
        JOIN track new ON new.id = track_id
        JOIN track old ON (coalesce(old.driver, ''), coalesce(old.external_id, ''))
                          = (coalesce(new.driver, ''), coalesce(new.external_id, ''))
        WHERE by_fix AND old.id < new.id AND old.started_at < new.ended_at AND new.started_at < old.ended_at
        ORDER BY 1, 2""").fetchall()
    joined_to: dict[int, int] = {}
    for pair in pairs:
        while any(track in joined_to for track in pair):
            pair = tuple(joined_to.get(track, track) for track in pair)
        old, new = sorted(pair)
        if old != new and _merge(conn, old, new):
            joined_to[new] = old


def _merge(conn: Connection, old: int, new: int) -> bool:
    """Whether `new` was more of `old`, and is now part of it."""
    stored, given = _fixes(conn, old), _fixes(conn, new)
    stored_stamps, given_stamps = _stamps(stored), _stamps(given)
    _, here, there = np.intersect1d(stored_stamps, given_stamps, return_indices=True)
    agree = np.abs(stored[here, :2] - given[there, :2]).max(axis=1) < SAME_PLACE_DEGREES
    # One shared fix is where a trip ends and the next begins; fixes that disagree are another vehicle's.
    if len(agree) < 2 or agree.mean() < 0.9:
        return False
    fresh = np.delete(np.arange(len(given)), there)
    if len(fresh) and len(stored) + len(fresh) > MAX_JOINED_FIXES:
        _rewrite(conn, new, given[fresh])
        return False
    if len(fresh):
        order = np.argsort(np.append(stored_stamps, given_stamps[fresh]), kind="stable")
        _rewrite(conn, old, np.vstack([stored, given[fresh]])[order])
    for statement in (
        "UPDATE imported SET track_id = %(old)s, merged = true WHERE track_id IN (%(old)s, %(new)s)",
        """UPDATE trip SET track_id = %(old)s WHERE track_id = %(new)s AND NOT EXISTS (
               SELECT FROM trip other WHERE (other.track_id, other.started_at) = (%(old)s, trip.started_at))""",
        "DELETE FROM track WHERE id = %(new)s",
    ):
        conn.execute(statement, {"old": old, "new": new})
    return True


def _fixes(conn: Connection, track: int) -> Floats:
    wkb = value(conn, "SELECT ST_AsBinary(track.geom, 'NDR') FROM track WHERE id = %s", track)
    return np.frombuffer(wkb or bytes(9), "<f8", offset=9).reshape(-1, 3)


def _stamps(fixes: Floats) -> NDArray[np.int64]:
    """A rising number for each fix: its latest known time, and its place among those that share that."""
    milliseconds = np.rint(np.maximum.accumulate(fixes[:, 2]) * 1000).astype(np.int64)
    return milliseconds * 10_000 + np.arange(len(fixes)) - np.searchsorted(milliseconds, milliseconds)


def _rewrite(conn: Connection, track: int, fixes: Floats) -> None:
    conn.execute(
        """
        WITH packed AS MATERIALIZED (SELECT _pack(ST_GeomFromWKB(%b)) AS line)
        UPDATE track SET (twkb, fixes, started_at, ended_at) = (line, _count_fixes(line, %s), %s, %s)
        FROM packed WHERE id = %s""",
        [to_wkb(fixes), len(fixes), *period(fixes[fixes[:, 2] >= 0, 2]), track],
    )
    conn.execute("INSERT INTO pending_track VALUES (%s) ON CONFLICT DO NOTHING", [track])
