"""What no feature explains: particular roads, one driver's detour, and real speeds."""

import numpy as np
import pytest

from prefdb.database import value
from prefdb.roads.importing import import_osm
from tests.conftest import run
from tests.drawn import Drawn
from tests.learning.conftest import QUICK
from tests.trips.gps import START, drive

# Two ways round each block, alike but for 100 m: north at the first, south at the second, are the longer.
BLOCKS = """
           c-------d    h-------i
           |       |    |       |
           |       |    |       |
    a-1----b       e----g       j----2-k
           |       |    |       |
           m-------n    |       |
                        |       |
                        o-------p
"""
WAYS = "ab bcde bmne eg ghij gopj jk"
MAP = Drawn(BLOCKS, WAYS, step_m=50)
USUAL, NORTH, SOUTH = "1bmneghij2", "1bcdeghij2", "1bmnegopj2"
DAY = 86400


@pytest.fixture
def db(new_database, tmp_path):
    with new_database() as db:
        import_osm(db, MAP.write(tmp_path / "map.osm"), "UTC")
        yield db


@pytest.fixture
def add(db, tmp_path):
    def add_trips(*trips):
        """Each is a driver, a route, a start and a speed."""
        lines = ["trip_id,driver,lon,lat,time"]
        for driver, route, start, speed in trips:
            fixes = drive([MAP[place] for place in route], start, speed=speed)
            lines += [f"{driver}-{start},{driver},{lon},{lat},{time:.0f}" for lon, lat, time in fixes]
        (tmp_path / "trips.csv").write_text("\n".join(lines))
        assert run(db, "import", "trips", tmp_path / "trips.csv")["matched"] == len(trips)

    return add_trips


def crowd(route, count, day=0):
    return [(f"driver{number}", route, START + (day + number) * DAY, 8) for number in range(count)]


def chosen(conn, driver, more=""):
    query = f"SELECT string_agg(name, ' ' ORDER BY seq) FROM personal_route_steps(%s::text, %s::geometry, %s::geometry{more})"
    names = value(conn, query, driver, MAP.point("1"), MAP.point("2"))
    return {"ab bmne eg ghij jk": USUAL, "ab bcde eg ghij jk": NORTH, "ab bmne eg gopj jk": SOUTH}[names]


@pytest.mark.parametrize("others", [USUAL, "ghijk"])
def test_a_commuter_gets_their_detour_after_five_trips_and_nobody_else_does(db, conn, add, others):
    add(*[(*trip[:3], 3) for trip in crowd(others, 6)], *[("carla", NORTH, START + day * DAY, 3) for day in range(5)])
    assert chosen(conn, "carla") == USUAL
    assert run(db, "train", *QUICK)["drivers_with_detours"] == 1
    assert chosen(conn, "carla") == NORTH
    assert {chosen(conn, driver) for driver in ("driver0", "driver5", "stranger", None)} == {USUAL}


def test_what_the_fleet_knows_reaches_strangers_survives_a_newer_map_and_keeps_up(db, conn, add, tmp_path):
    add(*crowd(NORTH, 10))
    run(db, "train", *QUICK)
    assert chosen(conn, "stranger") == NORTH
    assert chosen(conn, "stranger", ", preference => 'fastest'") == USUAL

    newer = Drawn(BLOCKS + "    x------y", f"{WAYS} xy xa", step_m=50)
    import_osm(db, newer.write(tmp_path / "newer.osm"), "UTC")
    assert value(conn, "SELECT count(*) FROM trip WHERE status = 'matched'") == 10
    assert chosen(conn, "stranger") == NORTH

    add(*crowd(SOUTH, 8, day=100))
    assert run(db, "train", "--update", "--half-life", 10)["trips"] == 18
    assert chosen(conn, "stranger") == SOUTH


def test_durations_follow_the_hour_of_departure(db, conn, add):
    midnight = START - START % DAY
    speeds = {3: 10.0, 8: 3.0}
    add(
        *[
            (f"d{day}", USUAL, midnight + day * DAY + hour * 3600, speed)
            for day in range(25)
            for hour, speed in speeds.items()
        ]
    )
    run(db, "train", *QUICK)
    query = (
        "SELECT distance_m / duration_s FROM personal_route_summary(NULL, %s::geometry, %s::geometry, to_timestamp(%s))"
    )
    found = [value(conn, query, MAP.point("1"), MAP.point("2"), midnight + hour * 3600) for hour in speeds]
    np.testing.assert_allclose(found, list(speeds.values()), rtol=0.1)
