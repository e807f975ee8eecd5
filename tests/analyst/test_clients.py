"""Real clients, with the login and the loopback port that `prefdb up --port` prints."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import geopandas
import psycopg
import pytest
import sqlalchemy
from click.testing import CliRunner
from geoalchemy2 import Geometry
from geoalchemy2.shape import from_shape, to_shape
from shapely import Point
from sqlalchemy.orm import Session

from prefdb.cli import cli
from prefdb.database import Database, value
from prefdb.demo.town import write_town
from prefdb.server import account
from prefdb.server.home import Home
from prefdb.tables.roads import Arc
from tests.analyst.conftest import EAST, WEST
from tests.conftest import run
from tests.production.conftest import free_port, wait_until
from tests.routing.trained import publish_random_model

NOON = "2024-04-02 12:00Z"
ROUTE = f"SELECT * FROM prefdb.personal_route_summary('1', {WEST}, {EAST}, '{NOON}')"
JDBC = Path("/usr/share/java/postgresql.jar")


@pytest.fixture(scope="module")
def server():
    """A server of its own, as opening a port restarts it."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            environment = {"PREFDB_HOME": folder, "PREFDB_URL": None}
            shown = CliRunner(env=environment).invoke(
                cli, ["--json", "up", "--port", str(free_port())], catch_exceptions=False
            )
            db = Database.embedded(Home(Path(folder)))
            run(db, "import", "osm", write_town(Path(folder, "town.osm.pbf")))
            with db.connect() as conn:
                publish_random_model(conn)
                metres = value(conn, f"SELECT round(distance_m)::int FROM ({ROUTE}) route")
            yield json.loads(shown.stdout)["connection"] | {"metres": metres, "runtime": db.home.runtime}
        finally:
            Home(Path(folder)).stop()


@pytest.fixture
def engine(server):
    engine = sqlalchemy.create_engine(server["url"].replace("postgresql:", "postgresql+psycopg:"))
    yield engine
    engine.dispose()


@pytest.fixture(scope="module")
def pooled(server):
    """The port of a PgBouncer in transaction mode, with one server connection for all its clients."""
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("PgBouncer is absent")
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        users, settings = Path(folder, "users.txt"), Path(folder, "pgbouncer.ini")
        users.write_text(f'"{server["user"]}" "{server["password"]}"\n')
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={server['port']}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {port}\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = {users}\n"
            "pool_mode = transaction\ndefault_pool_size = 1\nignore_startup_parameters = extra_float_digits\n"
        )
        runner = account.runner()  # it refuses to run as root
        shutil.chown(folder, runner.pw_uid)
        with subprocess.Popen([program, "--quiet", settings], user=runner.pw_uid) as bouncer:
            try:
                wait_until(lambda: bouncer.poll() is not None or listens(port))
                yield port
            finally:
                bouncer.terminate()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def output(server, *command):
    environment = os.environ | {"PGPASSWORD": server["password"]}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def jdbc(server, url):
    if not (shutil.which("javac") and JDBC.exists()):
        pytest.skip("a JDK or PostgreSQL's JDBC driver is absent")
    source = Path(__file__).with_name("Dashboard.java")
    lines = output(server, shutil.which("java"), "-cp", JDBC, source, url, server["user"]).splitlines()
    assert lines == [f"ok {server['metres']} on 3"] * 8


def test_psql(server):
    psql = (server["runtime"].program("psql"), "-XAt", server["url"], "-c")
    assert output(server, *psql, f"SELECT round(distance_m) FROM ({ROUTE}) route") == f"{server['metres']}\n"
    assert "A polygon around" in output(server, *psql, r"\df+ personal_isochrone")


def test_sqlalchemy_with_geoalchemy2(server, engine):
    ends = [from_shape(Point(*place), 4326) for place in ((9.575, 56.805), (9.625, 56.792))]
    route = sqlalchemy.func.personal_route(
        "1", *(sqlalchemy.type_coerce(end, Geometry) for end in ends), sqlalchemy.text(f"'{NOON}'"), type_=Geometry
    )
    with Session(engine) as session:
        line = session.scalar(sqlalchemy.select(route))
        assert to_shape(line).geom_type == "LineString"
        assert session.query(Arc).filter(Arc.geom.ST_CoveredBy(line)).count() > 5
        roads = sqlalchemy.Table("road_cost", sqlalchemy.MetaData(), schema="prefdb", autoload_with=engine)
        assert (roads.c.geom.type.geometry_type, roads.c.geom.type.srid) == ("LINESTRING", 4326)


def test_geopandas(server, engine):
    routes = geopandas.read_postgis(ROUTE.replace("summary", "alternatives"), engine)
    assert routes.crs == 4326 and len(routes) > 1
    assert routes.to_crs(routes.estimate_utm_crs()).length[0] == pytest.approx(server["metres"], rel=0.005)


def test_ogr2ogr(server, tmp_path):
    # The embedded server's own lacks the PostgreSQL driver.
    if not (ogr2ogr := shutil.which("ogr2ogr")):
        pytest.skip("ogr2ogr is absent")
    file = tmp_path / "out.gpkg"
    output(server, ogr2ogr, file, f"PG:{server['url']}", "-sql", ROUTE, "-nln", "route")
    output(server, ogr2ogr, "-update", file, f"PG:{server['url']}", "prefdb.road_cost", "-nln", "roads")
    route, roads = (geopandas.read_file(file, layer=layer) for layer in ("route", "roads"))
    assert round(route.distance_m[0]) == server["metres"]
    assert route.crs == roads.crs == 4326 and len(roads) > 1000


def test_jdbc_in_read_only_transactions(server):
    jdbc(server, server["jdbc_url"])


def test_jdbc_through_pgbouncer(server, pooled):
    jdbc(server, f"jdbc:postgresql://127.0.0.1:{pooled}/{server['database']}?prepareThreshold=0")


def test_clients_that_share_a_pooled_connection_get_their_own_routes(server, pooled):
    queries = [
        ROUTE,
        ROUTE.replace("'1'", "'2'"),
        ROUTE.replace("Z'", "Z', avoid => ST_Expand(ST_Point(9.6, 56.8), 0.01)"),
    ]
    with psycopg.connect(server["url"]) as direct, ExitStack() as stack:
        expected = [direct.execute(query).fetchall() for query in queries]
        clients = [stack.enter_context(psycopg.connect(server["url"], port=pooled, autocommit=True)) for _ in queries]
        assert len({value(client, "SELECT pg_backend_pid()") for client in clients}) == 1
        for _ in range(2):
            assert [
                client.execute(query).fetchall() for client, query in zip(clients, queries, strict=True)
            ] == expected
