"""The main path on a server that prefdb did not set up: the one in PREFDB_TEST_URL, else a stand-in."""

import json
import os
import uuid

import psycopg
import pytest
from click.testing import CliRunner
from psycopg.conninfo import make_conninfo

from prefdb import bundled, doctor
from prefdb.cli import cli
from prefdb.database import Database, value
from prefdb.errors import PrefdbError
from tests.conftest import run
from tests.production import fleet
from tests.production.calls import EDGES, calls, prepare_calls


@pytest.fixture
def empty(request):
    url = os.environ.get("PREFDB_TEST_URL") or request.getfixturevalue("home").url("postgres")
    name = f"own_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as conn:
        conn.execute(f"CREATE DATABASE {name}")
        yield Database(make_conninfo(url, dbname=name))
        conn.execute(f"DROP DATABASE {name} (FORCE)")


def faults(db):
    result = CliRunner().invoke(cli, ["doctor", "--db", db.url, "--json"], catch_exceptions=False)
    found = {check["name"]: check["fix"] for check in json.loads(result.stdout)["checks"] if not check["ok"]}
    assert result.exit_code == bool(found)
    return found


def test_the_main_path_with_postgis_in_another_schema(empty, files, tmp_path):
    with empty.connect() as conn:
        conn.execute('CREATE SCHEMA "Geo data"; CREATE EXTENSION postgis SCHEMA "Geo data"')
    assert list(faults(empty)) == ["schema"]
    with pytest.raises(PrefdbError, match="prefdb init"):
        run(empty, "status")
    run(empty, "init")
    assert not faults(empty)

    name = f"loader_{uuid.uuid4().hex}"
    with empty.connect() as conn:
        conn.execute(f"CREATE ROLE {name} LOGIN IN ROLE prefdb_loader")
    loader = Database(make_conninfo(empty.url, user=name))
    with pytest.raises(PrefdbError, match="superuser"):
        run(loader, "init")
    run(loader, "import", "osm", files / "grid.osm", "--timezone", "UTC")
    assert run(loader, "import", "trips", files / "trips.csv")["matched"] == 60
    run(loader, "train", *fleet.QUICKLY)
    assert run(loader, "status")["drivers"] == 3
    prepare_calls(loader, tmp_path)
    with loader.connect() as conn:
        for call in calls(conn):
            if not call.writes:
                assert conn.execute(call.text()).fetchall(), call.name
        exact, found = (
            value(conn, f"SELECT agg_cost FROM {function}(%s, 1, 30)", graph)
            for function, graph in (("pgr_dijkstraCost", EDGES), ("cch_dijkstra_cost", "streets"))
        )
        assert found == pytest.approx(exact)
        route = value(conn, fleet.ROUTE)
        conn.execute("RESET search_path")
        ends = fleet.ENDS.replace("::geometry", "")
        summary = f"SELECT found::text FROM prefdb.personal_route_summary('annabel', {ends}, {fleet.NOON}) found"
        assert value(conn, summary) == route and route.startswith("(ok,")
        assert ("trip", 20) in conn.execute("SELECT * FROM prefdb.forget_driver('annabel')").fetchall()

    with empty.connect() as conn:
        conn.execute("GRANT SELECT ON trip TO PUBLIC")
    assert list(faults(empty)) == ["privileges"]
    run(empty, "init")
    assert not faults(empty)


def test_each_missing_piece_is_named_with_its_fix(empty, monkeypatch):
    assert "connection" in faults(Database(make_conninfo(empty.url, dbname="no such database")))
    with monkeypatch.context() as changed:
        changed.setitem(doctor.EXTENSIONS, "plpython3u", (9, 0))
        changed.setitem(doctor.EXTENSIONS, "absent", (1, 0))
        found = faults(empty)
        assert "managed clouds" in found["plpython3u"] and "install.sh" in found["absent"]

    with empty.connect() as conn:
        conn.execute("GRANT CREATE ON SCHEMA public TO PUBLIC")
        monkeypatch.setattr(bundled, "server_code_digest", lambda: "newer")
        with pytest.raises(PrefdbError, match=r"(?s)REVOKE CREATE ON SCHEMA public.*code: another release"):
            run(empty, "init")
        assert value(conn, "SELECT count(*) FROM pg_extension") == 1
