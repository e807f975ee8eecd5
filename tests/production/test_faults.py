"""Killed drivers and servers, concurrent work, bad disks, and restoring a dump."""

import contextlib
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

from prefdb import doctor
from prefdb.database import Database, value
from prefdb.readers.options import ReadOptions
from prefdb.roads.importing import import_osm
from prefdb.server.home import Home
from prefdb.trips.importing import import_trips
from tests.conftest import run
from tests.production.calls import calls, prepare_calls
from tests.production.conftest import CHECKOUT, wait_until
from tests.production.fleet import ENDS, ORIGIN, QUICKLY, ROUTE
from tests.production.test_forgetting import cache_folder

COUNTS = "SELECT (SELECT count(*) FROM trip), (SELECT count(*) FROM model), (SELECT count(*) FROM pending_track)"
WAITING = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"


@contextlib.contextmanager
def held_up(db, table):
    """Whoever writes to a table waits there. Yields a function that returns once somebody does."""
    with contextlib.closing(db.connect()) as holder, contextlib.closing(db.connect()) as watcher:
        holder.execute(f"BEGIN; LOCK {table} IN SHARE MODE")
        yield lambda count=1: wait_until(lambda: value(watcher, WAITING) >= count)


@pytest.mark.parametrize(
    ("command", "table", "counts"),
    [
        (("import", "osm", "newer.osm"), "bundle_chunk", (60, 1, 0)),
        (("import", "trips", "later.csv"), "trip_route", (120, 1, 0)),
        (("train", *QUICKLY), "place", (60, 2, 0)),
    ],
    ids=["map", "trips", "training"],
)
def test_a_killed_driver_leaves_the_last_good_state(db, conn, files, command, table, counts):
    command = [str(files / word if "." in str(word) else word) for word in command]
    before = value(conn, ROUTE)
    with (
        held_up(db, table) as reached,
        subprocess.Popen([sys.executable, "-m", "prefdb", "--db", db.url, *command], cwd=CHECKOUT) as driver,
    ):
        try:
            reached()
            assert value(conn, ROUTE) == before
        finally:
            driver.kill()
    assert value(conn, ROUTE) == before
    run(db, *command)
    assert conn.execute(COUNTS).fetchone() == counts


def test_writers_queue_and_routes_never_mix_two_versions(db, conn, files):
    before, seen = value(conn, ROUTE), []
    with ThreadPoolExecutor() as threads:
        with held_up(db, "bundle_chunk") as reached:
            first = threads.submit(import_osm, db, files / "newer.osm", "UTC")
            reached()
            second = threads.submit(import_trips, db, [files / "later.csv"], ReadOptions())
            reached(2)
        while not (first.done() and second.done()):
            seen.append(value(conn, ROUTE))
        assert first.result()["trips_matched_again"]["matched"] == second.result()["matched"] == 60
        after = value(conn, ROUTE)
        assert before != after and seen and set(seen) <= {before, after}

        seen, training = [], threads.submit(run, db, "train", *QUICKLY)
        while not training.done():
            seen.append(value(conn, ROUTE))
            time.sleep(0.005)
        assert training.result()["model"] == 2 and set(seen) <= {after, value(conn, ROUTE)}


def test_a_dump_restores_to_a_fresh_server_which_then_survives_a_crash(db, conn, files, tmp_path):
    prepare_calls(db, tmp_path)
    conn.execute(f"CREATE MATERIALIZED VIEW public.commute AS SELECT personal_route('boris', {ENDS})")
    queries = ["TABLE public.commute", *(call.text() for call in calls(conn) if not call.writes)]
    expected = [conn.execute(query).fetchall() for query in queries]
    program = db.home.runtime.program
    subprocess.run([program("pg_dump"), "-Fc", "-f", tmp_path / "dump", db.url], check=True)
    roles = subprocess.check_output([program("pg_dumpall"), "--roles-only", "-d", db.url])
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        try:
            home.start()
            home.create_database()
            # Without the roles, the grants fail and all else is restored.
            home.create_database("bare")
            subprocess.run([program("pg_restore"), "-d", home.url("bare"), tmp_path / "dump"], capture_output=True)
            with Database(home.url("bare")).connect() as conn:
                assert [conn.execute(query).fetchall() for query in queries] == expected

            subprocess.run([program("psql"), "-Xq", home.url()], input=roles, capture_output=True, check=True)
            subprocess.run([program("pg_restore"), "-e", "-d", home.url(), tmp_path / "dump"], check=True)
            restored = Database.open(home.url())
            with restored.connect() as conn:
                assert [conn.execute(query).fetchall() for query in queries] == expected
                before = value(conn, ROUTE)
            assert all(check.ok for check in doctor.examine(restored.url))

            for table, command in (
                ("bundle_chunk", ("import", "osm", files / "newer.osm")),
                ("cluster_assignment", ("train", *QUICKLY)),
            ):
                with ThreadPoolExecutor() as threads, held_up(restored, table) as reached:
                    working = threads.submit(run, restored, *command)
                    reached()
                    home._run("pg_ctl", "stop", "--mode=immediate")
                    with pytest.raises(psycopg.OperationalError):
                        working.result()
                with Database.embedded(home).connect() as conn:
                    assert value(conn, ROUTE) == before
            run(restored, "train", *QUICKLY)
            with restored.connect() as conn:
                assert conn.execute(COUNTS).fetchone() == (60, 2, 0)
        finally:
            home.stop()


@pytest.mark.parametrize("fault", ["unwritable", "full"])
def test_a_bad_disk_costs_no_answer(trained, db, conn, fault):
    with trained.connect() as sound:
        expected = value(sound, ROUTE)
    folder = cache_folder(conn, db.home.data)
    if fault == "unwritable":
        folder.write_text("a file in the folder's place")
    else:  # as on a full disk, a write fails part way
        limit = "signal.signal(signal.SIGXFSZ, signal.SIG_IGN); resource.setrlimit(resource.RLIMIT_FSIZE, (99, -1))"
        conn.execute(f"DO 'import resource, signal; from prefdb_pl import routing; {limit}' LANGUAGE plpython3u")
    assert value(conn, ROUTE) == expected
    assert not list(folder.glob("*/*"))


def test_cache_files_do_not_pile_up_nor_outlast_a_rollback(db, conn):
    before = value(conn, ROUTE)
    for _ in range(8):
        with conn.transaction(force_rollback=True):
            conn.execute("UPDATE preference SET weight = weight + 1")
            assert value(conn, ROUTE) != before
    with db.connect() as other:
        assert value(other, ROUTE) == value(conn, ROUTE) == before
    assert len(list(cache_folder(conn, db.home.data).glob("model/*"))) <= 2


def test_long_calls_stop_for_a_timeout_and_leave_the_connection_sound(db, conn):
    before, many = value(conn, ROUTE), f"array_fill({ORIGIN}, '{{3000}}')"
    requests = (
        f"SELECT i AS id, NULL AS driver, {ORIGIN} AS origin, {ORIGIN} AS destination FROM generate_series(1, 999999) i"
    )
    for query in (
        f"SELECT count(*) FROM personal_matrix(NULL, {many}, {many})",
        f"SELECT count(*) FROM personal_routes($${requests}$$)",
        "SELECT count(*) FROM _cut_tracks(array_fill(1, '{99999}'))",
    ):
        with pytest.raises(psycopg.errors.QueryCanceled), conn.transaction():
            conn.execute("SET LOCAL statement_timeout = '100ms'")
            conn.execute(query)
        assert value(conn, ROUTE) == before
