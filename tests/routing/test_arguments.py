"""What callers may pass, and what they are told."""

import psycopg
import pytest

from prefdb.database import rows, value
from tests.routing.conftest import warnings

SWAPPED = "ST_FlipCoordinates(origin)"


def summary(conn, arguments):
    return rows(conn, f"SELECT s.* FROM request, personal_route_summary({arguments}) s WHERE id = 1")[0]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("NULL, destination", "invalid_input", "origin is not a point"),
        ("origin, 'POINT EMPTY'", "invalid_input", "destination is not a point"),
        ("'LINESTRING(0 0, 1 1)', destination", "invalid_input", "not a point"),
        ("ST_Point('NaN', 1), destination", "invalid_input", "finite"),
        ("ST_SetSRID(origin, 98765), destination", "invalid_input", "known SRID"),
        ("ST_Point(500000, 6e6), destination", "invalid_input", "ST_SetSRID"),
        ("origin, destination, 'infinity'", "invalid_input", "finite time"),
        ("origin, destination, weather => 'hail'", "invalid_input", "clear, rain, snow, fog"),
        ("origin, destination, preference => '9'", "invalid_input", "shortest, fastest, fleet"),
        ("origin, destination, weights => '[]'", "invalid_input", "must be an object"),
        ("""origin, destination, weights => '{"beauty": 1}'""", "invalid_input", "none of the features"),
        ("""origin, destination, weights => '{"duration": -1}'""", "invalid_input", "from 0"),
        ("""origin, destination, weights => '{"duration": true}'""", "invalid_input", "from 0"),
        ("origin, destination, avoid => ST_SetSRID(origin, 98765)", "invalid_input", "avoid"),
        ("ST_Translate(origin, 1, 0), destination", "origin_off_network", "more than 1 km"),
        ("origin, ST_Point(0, 90)", "destination_off_network", "destination is more than"),
        (f"{SWAPPED}, destination", "origin_off_network", "look swapped"),
        (f"origin, destination, via => ARRAY[{SWAPPED}]", "via_off_network", "look swapped"),
        ("origin, destination, avoid => ST_Expand(destination, 0.001)", "no_route", "no open road"),
    ],
)
def test_a_bad_row_has_a_status_and_a_warning(town, arguments, status, cause):
    found = summary(town, f"driver, {arguments}")
    assert (found["status"], found["geom"], found["cost"]) == (status, None, None)
    with warnings(town) as heard:
        assert value(town, f"SELECT personal_route(driver, {arguments}) FROM request WHERE id = 1") is None
    assert len(heard) == 1
    assert cause in heard[0]
    assert ("swapped" in heard[0]) == ("swapped" in cause)


@pytest.mark.parametrize(
    "origin",
    ["ST_SetSRID(origin, 0)", "ST_Transform(origin, 3857)", "ST_Transform(origin, 25832)", "ST_Force4D(origin)"],
)
def test_any_srid(town, origin):
    found = summary(town, f"driver, {origin}, destination")
    assert found["cost"] == pytest.approx(summary(town, "driver, origin, destination")["cost"])
    assert value(town, "SELECT ST_SRID(%s::geometry)", found["geom"]) == 4326


@pytest.mark.parametrize(
    ("driver", "preference", "known"),
    [
        ("'1'", "1", True),
        ("2", "2", True),
        ("2::bigint", "2", True),
        ("'3'::varchar", "fleet", True),
        ("NULL", "fleet", False),
        ("'nobody'", "fleet", False),
        ("gen_random_uuid()", "fleet", False),
    ],
)
def test_drivers(town, driver, preference, known):
    found = summary(town, f"{driver}, origin, destination, NULL, ' Rain'")
    assert (found["status"], found["preference_used"], found["known_driver"]) == ("ok", preference, known)


@pytest.mark.parametrize("moment", ["0001-01-01", "1969-12-31 23:59", "200000-01-01"])
def test_any_finite_time(town, moment):
    assert summary(town, f"driver, origin, destination, '{moment}'")["status"] == "ok"


def test_one_bad_row_leaves_a_batch_whole(town):
    query = """SELECT id, driver::int, CASE id WHEN 2 THEN NULL WHEN 3 THEN ST_Point(0, 0) ELSE origin END AS origin,
                      destination, CASE id WHEN 4 THEN 'hail' END AS weather FROM request WHERE id < 6 ORDER BY id DESC;"""
    assert town.execute("SELECT id, status FROM personal_routes(%s)", [query]).fetchall() == [
        (5, "ok"),
        (4, "invalid_input"),
        (3, "origin_off_network"),
        (2, "invalid_input"),
        (1, "ok"),
    ]
    assert value(town, "SELECT count(*) FROM personal_routes('SELECT * FROM request WHERE false')") == 0
    with pytest.raises(psycopg.errors.UndefinedColumn, match="id, driver, origin, destination"):
        town.execute("SELECT personal_routes('SELECT 1 AS id')")


def test_a_matrix_has_a_cell_for_every_pair(town):
    cells = town.execute("""
        SELECT origin_idx, destination_idx, cost IS NOT NULL
        FROM request, personal_matrix(driver, ARRAY[origin, NULL], ARRAY[ST_Point(0, 0), destination]) WHERE id = 1""")
    assert cells.fetchall() == [(1, 1, False), (1, 2, True), (2, 1, False), (2, 2, False)]
    assert value(town, "SELECT count(*) FROM personal_matrix(NULL, '{}', NULL)") == 0
    with pytest.raises(psycopg.errors.ProgramLimitExceeded):
        town.execute("""SELECT personal_matrix(NULL, points, points)
                        FROM array_fill(ST_Point(0, 0), '{4000}') points""")


def test_without_a_map(conn):
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="no map"):
        conn.execute("SELECT personal_route(NULL, ST_Point(0, 0), ST_Point(0, 0))")
