"""Open connections, cache files, and transactions."""

import os
import shutil
from pathlib import Path

import psycopg
import pytest

from prefdb.database import value
from prefdb.demo.town import write_town
from prefdb.roads.importing import import_osm
from tests.routing.trained import publish_random_model

COSTS = """SELECT array_agg(cost) FROM request, personal_route_summary(driver, origin, destination, depart_at)
           WHERE id <= 10"""


@pytest.fixture
def db(new_database, town_db):
    with new_database(town_db) as db:
        yield db


def fresh(db):
    with db.connect() as conn:
        return value(conn, COSTS)


def test_an_open_connection_is_never_stale(db, conn, tmp_path):
    seen = [value(conn, COSTS)]
    with db.connect() as writer:
        with writer.transaction(force_rollback=True):
            publish_random_model(writer, 0.2)
            assert value(writer, COSTS) != seen[0] == value(conn, COSTS)
        assert value(writer, COSTS) == seen[0]
        for change in (
            lambda: publish_random_model(writer, 0.3),
            lambda: writer.execute("UPDATE preference SET weight = 2 * weight"),
            lambda: import_osm(db, write_town(tmp_path / "other.osm.pbf", seed=1), "UTC"),
            lambda: writer.execute("UPDATE map SET timezone = 'Asia/Tokyo'"),
            lambda: writer.execute("DELETE FROM model"),
        ):
            change()
            assert value(conn, COSTS) not in seen
            seen.append(value(conn, COSTS))
            assert seen[-1] == fresh(db)


def test_cache_files_may_be_deleted_or_damaged(db, conn):
    expected = value(conn, COSTS)
    oid = value(conn, "SELECT oid FROM pg_database WHERE datname = current_database()")
    folder = db.home.data / "pgsql_tmp_prefdb" / str(oid)
    shutil.rmtree(folder)
    assert value(conn, COSTS) == fresh(db) == expected
    conn.close()
    for damage in (lambda file: os.truncate(file, 100), lambda file: file.write_bytes(bytes(file.stat().st_size))):
        files = list(folder.glob("*/*"))
        assert files
        for file in files:
            damage(file)
        assert fresh(db) == expected


def test_read_only_with_no_search_path(town):
    town.execute("SET TRANSACTION READ ONLY; SET LOCAL search_path = ''")
    for call in (
        "personal_route(driver, origin, destination)",
        "personal_route_steps(driver, origin, destination)",
        "personal_matrix(driver, ARRAY[origin], ARRAY[destination])",
        "personal_edges(driver)",
        "personal_routes('SELECT * FROM public.request LIMIT 2')",
    ):
        assert value(town, f"SELECT count(found) FROM public.request r, LATERAL prefdb.{call} found WHERE r.id = 1")


def test_a_cancelled_batch_leaves_the_connection_sound(town):
    expected = value(town, COSTS)
    many = "SELECT request.* FROM request, generate_series(1, 160)"
    with pytest.raises(psycopg.errors.QueryCanceled), town.transaction():
        town.execute("SET LOCAL statement_timeout = '150ms'")
        town.execute("SELECT count(*) FROM generate_series(1, 999) i, personal_routes(%s || ' -- ' || i)", [many])
    assert value(town, COSTS) == expected


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="needs /proc")
def test_weights_that_differ_in_every_row_leave_few_files_open(town):
    town.execute("""SELECT personal_route(driver, origin, destination, weights => jsonb_build_object('duration', id))
                    FROM request""")
    assert value(town, "SELECT count(*) FROM pg_ls_dir('/proc/self/fd')") < 200
