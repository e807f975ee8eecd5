import subprocess
from concurrent.futures import ThreadPoolExecutor

from prefdb.database import value
from prefdb_pl.packing import unpack
from tests.production.conftest import wait_until
from tests.production.fleet import ENDS, ROUTE

KNOWN = f"SELECT known_driver FROM personal_route_summary(%s::text, {ENDS})"


def drivers_in_files(data):
    """For each cache file of a model, how many drivers it holds."""
    return [len(unpack(file.read_bytes())["driver_code"]) for file in data.glob("model/*")]


def cache_folder(conn, data):
    oid = value(conn, "SELECT oid FROM pg_database WHERE datname = current_database()")
    return data / "pgsql_tmp_prefdb" / str(oid)


def test_nothing_of_a_forgotten_driver_is_left(db, conn, connect_as):
    conn.execute("""
        INSERT INTO model (id, draft) OVERRIDING SYSTEM VALUE VALUES (90, false);
        INSERT INTO model_driver VALUES (90, 'annabel', 1);
        INSERT INTO driver_factor VALUES (90, 'annabel', 1, 2);
        SELECT grant_driver('annabel', 'prefdb_router');
        ANALYZE""")
    assert value(conn, KNOWN, "annabel")
    folder = cache_folder(conn, db.home.data)
    assert 3 in drivers_in_files(folder)
    quoted = "SELECT count(*) FROM pg_stats WHERE schemaname = 'prefdb' AND pg_stats::text LIKE '%annabel%'"
    assert value(conn, quoted)

    loader, notices = connect_as("loader"), []
    loader.add_notice_handler(lambda notice: notices.append(notice.message_detail))
    removed = dict(loader.execute("SELECT * FROM forget_driver('annabel')").fetchall())
    assert (removed["trip"], removed["cluster_assignment"], removed["model_driver"]) == (20, 20, 2)
    assert "backups" in notices[0] and "WAL" in notices[0]

    assert not drivers_in_files(folder) and not value(conn, quoted)
    assert not value(conn, KNOWN, "annabel") and value(conn, KNOWN, "boris")
    assert max(drivers_in_files(folder)) == 2
    assert value(conn, "SELECT count(*) FROM trip_route") == 40
    dump = subprocess.check_output([db.home.runtime.program("pg_dump"), db.url])
    assert b"boris" in dump and b"annabel" not in dump
    assert dict(loader.execute("SELECT * FROM forget_driver(7)").fetchall())["trip"] == 20


def test_forgetting_waits_for_a_training_run_and_can_be_rolled_back(db, conn):
    before = value(conn, ROUTE)
    with conn.transaction(force_rollback=True):
        conn.execute("SELECT forget_driver('annabel')")
        assert value(conn, ROUTE) != before
    assert value(conn, ROUTE) == before
    with ThreadPoolExecutor() as threads:
        with db.writer() as trainer:
            forgetting = threads.submit(conn.execute, "SELECT forget_driver('annabel')")
            wait_until(lambda: value(trainer, "SELECT pg_blocking_pids(%s)", conn.info.backend_pid))
            trainer.execute("INSERT INTO driver_factor SELECT id, 'annabel', -1, 2 FROM model")
        forgetting.result()
    assert not value(conn, "SELECT count(*) FROM driver_factor WHERE driver = 'annabel'")


def test_a_forgotten_driver_no_longer_counts_towards_a_crowd(conn):
    conn.execute("UPDATE trip SET driver = 'carl' WHERE driver = 'boris' AND id % 2 = 0; SELECT publish_model(1)")
    assert value(conn, "SELECT count(*) FROM _traffic")
    conn.execute("SELECT forget_driver('carl')")
    assert not value(conn, "SELECT count(*) FROM _traffic")
