"""add_trip and match_track."""

import uuid
from datetime import UTC, datetime

import numpy as np
import psycopg
import pytest

from prefdb.database import rows, value
from tests.trips.gps import START, chain, drive, wkt

LINE = wkt(drive("1bc2"))
UNTIMED = wkt(drive("1bc2")[:, :2])
MOMENT = datetime(2024, 5, 1, 8, tzinfo=UTC)


def test_add_trip_stores_what_match_track_shows(sandbox):
    line = wkt(chain(drive("1bc2"), drive("2cgfe"), pause=900))
    shown = rows(sandbox, "SELECT * FROM match_track(%s)", line)
    assert value(sandbox, "SELECT count(*) FROM track") == 0
    stored = rows(sandbox, "SELECT * FROM add_trip('anna', %s, %s)", line, MOMENT)
    for one, other in zip(shown, stored, strict=True):
        assert all(one[name] == other[name] for name in ("part", "status", "started_at", "duration_s", "arcs"))
    assert stored[0]["started_at"].timestamp() == START
    assert sandbox.execute("SELECT id, driver FROM trip ORDER BY part").fetchall() == [
        (trip["trip_id"], "anna") for trip in stored
    ]


@pytest.mark.parametrize("driver", ["o'brien", 7, 2**40, uuid.UUID(int=1), None])
def test_drivers_of_any_type(sandbox, driver):
    trip = value(sandbox, "SELECT trip_id FROM add_trip(%s, %s, %s)", driver, UNTIMED, MOMENT)
    found = sandbox.execute("SELECT driver, started_at, duration_s, status FROM trip WHERE id = %s", [trip])
    assert found.fetchone() == (driver and str(driver), MOMENT, None, "matched")


def test_a_timed_trip_is_stored_once_and_an_untimed_one_each_time(sandbox):
    calls = [(LINE, None), (UNTIMED, MOMENT), (UNTIMED, None)] * 2
    ids = [value(sandbox, "SELECT trip_id FROM add_trip('anna', %s, %s)", *call) for call in calls]
    assert ids[:2] == ids[3:5] and len(set(ids)) == 4


@pytest.mark.parametrize(
    "form", ["ST_Transform(g, 3857)", "ST_SetSRID(g, 0)", "ST_Force4D(g)", "ST_Multi(g)", "ST_Points(g)"]
)
@pytest.mark.parametrize("function", ["match_track(", "add_trip('anna', "])
def test_any_srid_and_form(sandbox, function, form):
    query = f"SELECT status, duration_s, ST_SRID(geom) FROM (SELECT %s::geometry g) given, {function}{form})"
    assert sandbox.execute(query, [LINE]).fetchall() == [("matched", 260, 4326)]


@pytest.mark.parametrize("track", [None, "LINESTRING EMPTY", "POINT(10 50)"])
@pytest.mark.parametrize("function", ["match_track(", "add_trip('anna', "])
def test_no_line_is_a_status(sandbox, function, track):
    assert value(sandbox, f"SELECT status FROM {function}%s)", track) == "too_few_fixes"


@pytest.mark.parametrize(
    ("track", "message"),
    [
        ("'POLYGON((0 0, 1 1, 1 0, 0 0))'", "not a Polygon"),
        ("'LINESTRING(500000 5500000, 500100 5500000)'", "ST_SetSRID"),
        ("ST_MakeLine(ST_Point(10, 50), ST_Point('NaN', 50))", "no longitude"),
        ("'LINESTRING M (10 50 1.7e12, 10.1 50 1.8e12)'", "Unix seconds"),
        ("'LINESTRING M (10 50 1.8e9, 10.1 50 1.7e9)'", "backwards"),
        ("(SELECT ST_MakeLine(ST_Point(10, n / 1e4)) FROM generate_series(0, 200000) n)", "limit is 200000"),
    ],
)
@pytest.mark.parametrize("function", ["match_track(", "add_trip('anna', "])
def test_a_bad_track_is_explained(sandbox, function, track, message):
    with pytest.raises(psycopg.Error, match=message):
        sandbox.execute(f"SELECT {function}{track})")


def test_a_reader_can_match_but_not_see_trips(sandbox):
    sandbox.execute("""
        CREATE ROLE matcher; GRANT USAGE ON SCHEMA prefdb TO matcher; GRANT EXECUTE ON FUNCTION match_track TO matcher;
        SET LOCAL ROLE matcher; SET LOCAL transaction_read_only = on""")
    assert value(sandbox, "SELECT status FROM match_track(%s)", LINE) == "matched"
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        sandbox.execute("SELECT add_trip('anna', %s)", [LINE])


def test_before_any_map(conn):
    with pytest.raises(psycopg.Error, match="no map yet"):
        conn.execute("SELECT add_trip('anna', %s)", [LINE])


def test_features_and_seconds_add_up(sandbox):
    sandbox.execute("SELECT add_trip('anna', %s)", [wkt(drive("1bfgigc2"))])
    [sums] = rows(sandbox, "SELECT * FROM trip_feature")
    assert (sums["left_turn"], sums["right_turn"], sums["u_turn"]) == (1, 3, 1)
    # A turn carries the whole arc that it leaves, so the last arc is in none.
    assert sums["distance"] == sums["other_road"] == pytest.approx(500 + 300 + 500 + 150 + 150 + 300, abs=1)
    seconds = value(sandbox, "SELECT seconds FROM trip_route")
    assert seconds == pytest.approx(np.array([400, 300, 500, 150, 150, 300, 400]) / 5, abs=6)
    assert sum(seconds) == pytest.approx(value(sandbox, "SELECT duration_s FROM trip"), abs=5)
