"""Whatever a caller passes, or a loader stores, the backend answers or raises an error, and stays sound."""

import os
import subprocess
import sys

import numpy as np
import psutil
import psycopg
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from psycopg import sql
from pyarrow.parquet import ParquetWriter

from prefdb.database import rows, value
from prefdb.errors import PrefdbError
from prefdb.payloads import encode
from tests.conftest import run
from tests.production.calls import calls, prepare_calls
from tests.production.conftest import login
from tests.production.fleet import ENDS, ORIGIN, ROUTE

NUMBERS = ["0", "-1", "1e-300", "1e300", "'NaN'", "'Infinity'", "'-Infinity'"]
SHAPES = [
    *(f"'{shape}'" for shape in (
        "POINT EMPTY", "LINESTRING EMPTY", "POLYGON EMPTY", "GEOMETRYCOLLECTION EMPTY", "POINT(0 90)", "POINT(180 0)",
        "POINT ZM (10 50 1 2)", "MULTIPOINT(10 50, 10 49.99)", "LINESTRING(10 50, 10 50)", "LINESTRING(-180 -90, 180 90)",
        "LINESTRING M (10 50 1e9, 10.01 50 1e300)", "LINESTRING(10 50, 1e300 50)", "CIRCULARSTRING(10 50, 10.01 50.01, 10.02 50)",
        "POLYGON((10 50, 11 49, 11 50, 10 49, 10 50))", "POLYGON((-180 -90, 180 -90, 180 90, -180 90, -180 -90))",
        "TRIANGLE((10 50, 11 50, 10 49, 10 50))", "SRID=3857;POINT(1e300 1e300)", "SRID=32632;POINT(10 50)",
        "SRID=998999;POINT(10 50)", "SRID=4978;POINT(0 0)",
    )),
    "ST_Point('NaN', 50)",
    "ST_Point(10, 'Infinity')",
    "ST_MakeLine(ST_Point(10, 50), ST_Point('NaN', 'NaN'))",
    "ST_MakeEnvelope(10, 49, 'Infinity', 50)",
]  # fmt: skip
ODD = {
    "text": ["''", "'../../x'", "'a''); SELECT 1; --'", "'%s {0} $1'", "repeat('é', 100000)", "'SELECT'"],
    "integer": ["0", "-1", "2147483647", "-2147483648"],
    "bigint": ["0", "-1", "9223372036854775807", "-9223372036854775808"],
    "bigint[]": ["'{}'", "'{NULL, 1}'", "'{{1, 2}, {3, 4}}'", "'[5:6]={1, 2}'", "array_fill(1, '{500000}')"],
    "double precision": NUMBERS,
    "boolean": ["false"],
    "timestamp with time zone": ["'infinity'", "'-infinity'", "'4713-01-01 BC'", "'294276-12-31 23:00Z'"],
    "jsonb": ["'null'", "'[]'", "'{}'", """'{"duration": 0}'""", """'{"duration": 1e999}'""", """'{"x": {}}'"""],
    "geometry": SHAPES,
    "geometry[]": ["'{}'", f"ARRAY[ARRAY[{ENDS}], ARRAY[{ENDS}]]", f"array_fill({ORIGIN}, '{{2000}}')"]
    + [f"ARRAY[{ORIGIN}, {shape}::geometry]" for shape in ("NULL", *SHAPES[::3])],
}


@pytest.fixture(scope="module")
def db(new_database, trained, tmp_path_factory):
    with new_database(trained) as db:
        prepare_calls(db, tmp_path_factory.mktemp("calls"))
        yield db


@pytest.fixture(scope="module")
def conn(db):
    with login(db, "loader").connect() as conn:
        expected = value(conn, ROUTE)
        conn.execute("SET statement_timeout = '60s'")  # a hang fails as QueryCanceled
        yield conn
        assert value(conn, ROUTE) == expected


def attempt(conn, *statements):
    """The error, if there is one. A lost backend or a hang raises."""
    try:
        with conn.transaction(force_rollback=True):
            for statement in statements:
                conn.execute(statement)
    except psycopg.Error as error:
        if conn.broken or isinstance(error, psycopg.errors.QueryCanceled):
            raise AssertionError(statements) from error
        return error


def test_each_odd_value_in_each_argument(conn):
    tracebacks = []
    for call in calls(conn):
        for name, kind in zip(call.names, call.types, strict=True):
            for odd in ("NULL", *ODD.get(kind, ())):
                error = attempt(conn, call.text(**{name: odd}))
                if isinstance(error, psycopg.errors.ExternalRoutineException):
                    tracebacks.append(f"{call.name}({name} => {odd[:60]}): {error.diag.message_primary}")
    assert not tracebacks


@settings(max_examples=150)
@given(data=st.data())
def test_several_odd_values_at_once(conn, data):
    call = data.draw(st.sampled_from(calls(conn)))
    changed = {
        name: data.draw(st.sampled_from(["NULL", *ODD.get(kind, ())]))
        for name, kind in zip(call.names, call.types, strict=True)
        if data.draw(st.booleans())
    }
    assert not isinstance(attempt(conn, call.text(**changed)), psycopg.errors.ExternalRoutineException)


def test_odd_rows_in_any_table_that_kernels_read(conn):
    odd = {
        "integer": ["-1", "2147483647"],
        "smallint": ["-1", "32767"],
        "real": ["-1", "'NaN'", "1e38"],
        "double precision": ["-1", "'NaN'", "1e38"],
        "real[]": ["'{}'", "'{1, NULL}'", "array_fill(-1, '{96}')", "array_fill(real 'NaN', '{96}')", "array_fill(1, '{192}')"],
        "integer[]": ["'{}'", "'{1, NULL}'", "'{{1}, {2}}'", "'{1, 1}'"],
        "double precision[]": ["'{}'", "'{0, 0, 0, 0, 0, 0}'", "array_fill(float8 'NaN', '{6}')"],
    }  # fmt: skip
    rebuild = "SELECT _build_hierarchy(), _build_features(), _build_speed_map()"
    uses = {
        "arc": [rebuild, ROUTE, "SELECT _cut_tracks('{1}')"],
        "turn": [rebuild, ROUTE, "SELECT _cut_tracks('{1}')"],
        "trip_route": ["SELECT _score_trips(1, ARRAY(SELECT id FROM trip), NULL)"],
        **{name: [f"SELECT terrain_route('field', {ENDS})"] for name in ("terrain_area", "terrain_class", "terrain_tile")},
        **{name: [ROUTE] for name in ("preference", "arc_factor", "turn_factor", "class_pace", "place", "model_driver", "classifier_weight")},
    }  # fmt: skip
    columns = """SELECT attname, atttypid::regtype::text AS kind FROM pg_attribute
                 WHERE attrelid = %s::regclass AND attnum > 0"""
    refused = 0
    for table, statements in uses.items():
        for column in rows(conn, columns, table):
            for given_value in odd.get(column["kind"], ()):
                change = f"UPDATE {table} SET {column['attname']} = {given_value} WHERE ctid = (SELECT min(ctid) FROM {table})"
                refused += isinstance(attempt(conn, change, *statements), psycopg.errors.DataCorrupted)
    assert refused


def payload(**arrays):
    return sql.Literal(encode(**arrays)).as_string()


SIMULATED = {"features": ["duration"], "weights": [1.0], "noise": 0, "interval": [0], "ends": np.zeros((1, 4))}


@pytest.mark.parametrize(
    "statements",
    [
        "UPDATE arc SET twin = 2000000 WHERE id = 1; SELECT _build_hierarchy()",
        "UPDATE arc SET length_m = -1 WHERE id = 1; SELECT _build_hierarchy()",
        "UPDATE arc SET geom = 'SRID=4326;LINESTRING(0 0, 1e15 0)' WHERE id = 1; SELECT _build_hierarchy()",
        "INSERT INTO state VALUES (900000, 900001, '{1, 2}'); SELECT _build_hierarchy()",
        f"DELETE FROM arc WHERE id > 9; SELECT _build_features(); {ROUTE}",
        f"INSERT INTO speed VALUES (1, 1, 0, array_fill(9, '{{96}}')); INSERT INTO arc_speed VALUES (1, 5, 'id');"
        f"SELECT _build_speed_map(); {ROUTE}",
        f"UPDATE class_pace SET day = array_fill(-1, '{{96}}'); {ROUTE}",
        f"INSERT INTO preference VALUES (1, 2000000000, 'duration', 1); {ROUTE}",
        "UPDATE track SET twkb = ST_AsTWKB('LINESTRING M (0 0 0, 0 1e9 1)'::geometry); SELECT _cut_tracks('{1}')",
        "SELECT _route_batch('{}', ARRAY[_point(ST_Point(10, 50))], ARRAY[_point(ST_Point(10, 50))], '{0}', '{rain}', NULL, NULL)",
        f"SELECT _simulate_routes({payload(**SIMULATED | {'interval': [96]})})",
        f"SELECT _simulate_routes({payload(**SIMULATED | {'ends': np.zeros((1, 1))})})",
    ],
    ids=range(12),
)
def test_rows_and_arrays_that_a_kernel_cannot_use_are_refused(conn, statements):
    assert isinstance(attempt(conn, statements), psycopg.errors.DataCorrupted)


def test_nothing_is_unpickled(conn):
    assert "allow_pickle" in str(attempt(conn, f"SELECT _simulate_routes({payload(weights=np.array([{}]))})"))


def test_only_the_owner_adds_a_coordinate_system(db, tmp_path):
    (tmp_path / "dem.vrt").write_text(
        '<VRTDataset rasterXSize="9" rasterYSize="9"><SRS>+proj=tmerc +lon_0=10.123 +lat_0=50 +datum=WGS84</SRS>'
        '<GeoTransform>0, 30, 0, 0, 0, -30</GeoTransform><VRTRasterBand dataType="Float32" band="1"/></VRTDataset>'
    )
    command = ("terrain", "import", "local", "--elevation", tmp_path / "dem.vrt")
    with pytest.raises(PrefdbError, match="only the database's owner"):
        run(login(db, "loader"), *command)
    assert run(db, *command)["width"] == 9


def test_a_damaged_bundle_is_refused(db):
    with db.connect() as owner:
        change = "UPDATE bundle_chunk SET data = data || 'x'::bytea, digest = md5('') WHERE name = 'roads'"
        assert isinstance(attempt(owner, change, ROUTE), psycopg.errors.DataCorrupted)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_input_past_a_limit_is_refused_under_a_memory_cap(db):
    many = f"array_fill({ORIGIN}, '{{4000}}')"
    with db.connect() as conn:
        conn.execute(ROUTE)
        cap = psutil.Process(conn.info.backend_pid).memory_info().vms + 300 * 2**20
        conn.execute(
            f"DO 'import resource; resource.setrlimit(resource.RLIMIT_AS, ({cap}, {cap}))' LANGUAGE plpython3u"
        )
        for query in (
            f"SELECT personal_matrix(NULL, {many}, {many})",
            "SELECT match_track(ST_Segmentize('LINESTRING(10 50, 11 50)'::geometry, 4e-6))",
            "SELECT add_trip('a', ST_Segmentize('LINESTRING(10 50, 11 50)'::geometry, 4e-6))",
        ):
            assert isinstance(attempt(conn, query), psycopg.errors.ProgramLimitExceeded), query
        assert value(conn, f"SELECT status FROM personal_route_summary(NULL, {ENDS}, via => {many})") == "invalid_input"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_files_past_a_limit_are_refused_under_a_memory_cap(db, tmp_path):
    (tmp_path / "trips.csv.zst").write_bytes(pa.compress(b"0" * 2**26, "zstd", asbytes=True) * 64)
    with ParquetWriter(tmp_path / "trips.parquet", pa.schema({"lon": "f8", "lat": "f8"})) as writer:
        for _ in range(14):
            writer.write(pa.table({"lon": np.ones(10**7), "lat": np.ones(10**7)}))
    (tmp_path / "dem.vrt").write_text(
        '<VRTDataset rasterXSize="99999" rasterYSize="99999"><SRS>EPSG:32632</SRS>'
        '<GeoTransform>4e5, 1, 0, 5e6, 0, -1</GeoTransform><VRTRasterBand dataType="Float32" band="1"/></VRTDataset>'
    )
    for *command, file, cause in (
        ("import", "trips", "trips.csv.zst", "2 GiB"),
        ("import", "trips", "trips.parquet", "2 GiB"),
        ("terrain", "import", "vast", "--elevation", "dem.vrt", "150,000,000"),
    ):
        capped = ["prlimit", f"--data={2**30}", sys.executable, "-m", "prefdb", "--db", db.url]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each thread reserves memory
        done = subprocess.run([*capped, *command, tmp_path / file], capture_output=True, text=True, env=environment)
        assert done.returncode == 1 and cause in done.stderr and "Traceback" not in done.stderr, done.stderr
