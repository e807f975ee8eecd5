"""A real hot standby, streaming from the tests' server and listening on loopback."""

import contextlib
import os
import re
import subprocess
import tempfile
from pathlib import Path

import psutil
import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from prefdb import workers as pool
from prefdb.database import Database, value
from prefdb.errors import PrefdbError
from prefdb.server import account
from prefdb.server.home import SUPERUSER, Home
from prefdb.workers import Workers
from tests.conftest import run
from tests.production import fleet
from tests.production.calls import calls, prepare_calls
from tests.production.conftest import free_port, wait_until
from tests.production.test_forgetting import KNOWN, cache_folder, drivers_in_files
from tests.routing.trained import publish_random_model

PASSWORD = "for this test alone"


class Replica(Home):
    def _create(self):
        draft = account.private_folder(self.path / "data")
        backup = [self.runtime.program("pg_basebackup"), "-d", self.primary.url(), "-D", draft, "-c", "fast", "-N"]
        subprocess.run(backup, check=True)
        (draft / "standby.signal").touch()
        with (draft / "postgresql.auto.conf").open("a") as file:
            file.write(f"primary_conninfo = '{self.primary.url()}'\nshared_buffers = '32MB'\n")
        for path in draft.rglob("*"):
            os.chown(path, account.runner().pw_uid, account.runner().pw_gid)

    def _access(self):
        return super()._access() + f"host all {SUPERUSER} 127.0.0.1/32 scram-sha-256\n"

    def of(self, db):
        return Database(make_conninfo(db.url, host="127.0.0.1", port=self.port, password=PASSWORD))

    def catch_up(self):
        with psycopg.connect(self.primary.url("postgres")) as conn:
            position = value(conn, "SELECT pg_current_wal_flush_lsn()")
        with psycopg.connect(self.url("postgres"), autocommit=True) as conn:
            wait_until(lambda: value(conn, "SELECT pg_last_wal_replay_lsn() >= %s::pg_lsn", position))


@pytest.fixture(scope="module")
def replica(home, trained):
    with psycopg.connect(home.url("postgres"), autocommit=True) as conn:
        conn.execute(f"ALTER ROLE {SUPERUSER} PASSWORD '{PASSWORD}'")
        with (home.data / "pg_ident.conf").open("a") as file:
            file.write(f'owner "{account.runner().pw_name}" {SUPERUSER}\n')
        conn.execute("SELECT pg_reload_conf()")
    with tempfile.TemporaryDirectory() as folder:
        replica = Replica(Path(folder))
        replica.primary = home
        replica.open_port(free_port())
        try:
            replica.start()
            yield replica
        finally:
            replica.stop()


@pytest.fixture
def standby(replica, db, monkeypatch):
    monkeypatch.setattr(pool, "cores", lambda: 1)  # or the primary would get through these small jobs alone
    replica.start()
    replica.catch_up()
    return replica.of(db)


def test_every_function_answers_on_a_standby_and_follows_the_primary(db, conn, replica, standby, tmp_path):
    prepare_calls(db, tmp_path)
    replica.catch_up()
    with standby.connect() as reader:
        assert value(reader, "SELECT pg_is_in_recovery()")
        for query in (call.text() for call in calls(conn) if not call.writes):
            assert reader.execute(query).fetchall() == conn.execute(query).fetchall(), query

        folder = cache_folder(conn, replica.data)
        assert 3 in drivers_in_files(folder)
        conn.execute("SELECT forget_driver('annabel')")
        replica.catch_up()
        assert not value(reader, KNOWN, "annabel")
        assert max(drivers_in_files(folder)) == 2

        before = value(reader, fleet.ROUTE)
        publish_random_model(conn)
        replica.catch_up()
        assert before != value(reader, fleet.ROUTE) == value(conn, fleet.ROUTE)


def test_workers_give_the_same_trips_and_model_as_one_server(db, new_database, trained, standby, files, monkeypatch):
    monkeypatch.setattr("prefdb.trips.matching.BATCH_FIXES", 1)
    said = []
    monkeypatch.setattr("prefdb.progress.say", said.append)
    outcome = """
        SELECT ARRAY(SELECT (driver, started_at, status, length_m, geom, arcs, seconds)::text
                     FROM trip JOIN trip_route ON trip_id = id ORDER BY 1),
               ARRAY(SELECT preference::text FROM preference ORDER BY 1),
               ARRAY(SELECT arc_factor::text FROM arc_factor ORDER BY 1)"""
    outcomes = []
    with new_database(trained) as alone:
        for each, options in ((db, ("--worker", standby.url)), (alone, ())):
            run(each, "import", "trips", files / "later.csv", *options)
            run(each, "train", *fleet.QUICKLY, *options)
            with each.connect() as conn:
                outcomes.append(conn.execute(outcome).fetchone())
    assert outcomes[0] == outcomes[1] and len(outcomes[0][0]) == 120
    assert any(re.match("The worker .* did", line) for line in said)
    assert not any("Going on without" in line or PASSWORD in line for line in said)


def numbered(workers, count=12, trouble=None):
    """Each job's number and the trips that it saw, and whether a standby did any."""

    def work(conn, job):
        if trouble and value(conn, "SELECT pg_is_in_recovery()"):
            trouble(conn)
        return conn.execute("SELECT %s, count(*), pg_is_in_recovery() FROM trip, pg_sleep(0.05)", [job]).fetchone()

    found = list(workers.spread(work, range(count)))
    assert [row[0] for row in found] == list(range(count))
    return {row[1] for row in found}, any(row[2] for row in found)


def test_a_lagging_worker_waits_out_until_it_has_caught_up(db, conn, standby):
    with standby.connect() as control, Workers(db.with_standbys([standby.url])) as workers:
        control.execute("SELECT pg_wal_replay_pause()")
        try:
            wait_until(lambda: value(control, "SELECT pg_get_wal_replay_pause_state()") == "paused")
            conn.execute("DELETE FROM trip WHERE driver = 'boris'")
            assert numbered(workers) == ({40}, False)
        finally:
            control.execute("SELECT pg_wal_replay_resume()")
        wait_until(lambda: numbered(workers) == ({40}, True))


@pytest.mark.parametrize("fate", ["hangs", "dies"])
def test_the_job_of_a_lost_worker_is_done_again(db, replica, standby, monkeypatch, fate):
    monkeypatch.setattr(pool, "PATIENCE_S", 0.2)
    struck = []

    def trouble(conn):
        struck.append(psutil.Process(conn.info.backend_pid))
        if fate == "hangs":
            struck[0].suspend()
        else:
            replica._run("pg_ctl", "stop", "--mode=immediate")

    try:
        with Workers(db.with_standbys([standby.url])) as workers:
            while not struck:
                assert numbered(workers, trouble=trouble) == ({60}, False)
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            struck[0].resume()
    if fate == "dies":
        assert db.with_standbys([standby.url]).standbys == ()


def test_a_server_that_is_no_standby_of_this_database_is_refused(db, trained, replica, standby):
    for other in (db, replica.of(trained)):
        with pytest.raises(PrefdbError, match="not a hot standby"):
            db.with_standbys([other.url])
