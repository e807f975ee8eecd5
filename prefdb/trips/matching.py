"""Matching the tracks that await it, on all cores."""

from prefdb import progress
from prefdb.database import Connection, Database, value
from prefdb.workers import Workers

BATCH_FIXES = 20_000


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
            done = workers.map(
                lambda worker, batch: value(worker, "SELECT _match_tracks(%s::int8[])", *batch), batches
            )
            list(progress.track(done, "Matching trips to the roads", len(batches)))
        conn.execute("ANALYZE trip (status, driver, started_at, track_id, simulated), trip_route (trip_id)")
    return sum(len(ids) for (ids,) in batches)


def match_again(db: Database, conn: Connection) -> dict[str, dict[str, int]]:
    """After a change of map. Returns the trips of each status, if there are any."""
    if not match_pending(db, conn):
        return {}
    statuses = "SELECT status, count(*) FROM trip WHERE NOT simulated GROUP BY 1 ORDER BY 2 DESC, 1"
    return {"trips_matched_again": dict(conn.execute(statuses).fetchall())}
