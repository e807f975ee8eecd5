"""Matching the tracks that await it, on all cores."""

from collections.abc import Iterator

from prefdb import progress
from prefdb.database import Connection, Database, value
from prefdb.workers import Workers

BATCH_FIXES = 20_000
Batch = tuple[list[int], ...]


def match_pending(db: Database, conn: Connection) -> int:
    """Each batch commits by itself, so an interrupted run is finished by the next. Returns how many tracks."""
    batches = conn.execute(
        """
        SELECT array_agg(id ORDER BY id)
        FROM (SELECT id, sum(fixes + 20) OVER (ORDER BY id) / %s AS batch
              FROM track JOIN pending_track ON track_id = id) tracks
        GROUP BY batch ORDER BY batch""",
        [BATCH_FIXES],
    ).fetchall()
    if batches:
        with Workers(db) as workers:
            done = _on_standbys(conn, workers, batches) if db.standbys else workers.map(_match, batches)
            list(progress.track(done, "Matching trips to the roads", len(batches)))
        conn.execute("SELECT _analyze('trip (status, driver, started_at, track_id, simulated), trip_route (trip_id)')")
    return sum(len(ids) for (ids,) in batches)


def _match(worker: Connection, batch: Batch) -> None:
    worker.execute("SELECT _match_tracks(%s::int8[])", batch)


def _on_standbys(conn: Connection, workers: Workers, batches: list[Batch]) -> Iterator[None]:
    """A standby cannot write, so the trips pass through here."""
    cut = "SELECT ARRAY(SELECT _cut_tracks(%s::int8[]))::text"
    for (ids,), trips in zip(
        batches, workers.spread(lambda worker, batch: value(worker, cut, *batch), batches), strict=True
    ):
        conn.execute("SELECT _store_trips(%s::int8[], %s::_cut_trip[])", [ids, trips])
        yield


def match_again(db: Database, conn: Connection) -> dict[str, dict[str, int]]:
    """After a change of map. Returns the trips of each status, if there are any."""
    if not match_pending(db, conn):
        return {}
    statuses = "SELECT status, count(*) FROM trip WHERE NOT simulated GROUP BY 1 ORDER BY 2 DESC, 1"
    return {"trips_matched_again": dict(conn.execute(statuses).fetchall())}
