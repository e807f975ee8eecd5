import pytest

from prefdb.database import value
from prefdb.errors import PrefdbError
from tests.conftest import run
from tests.drawn import Drawn

MAP = Drawn(
    """
    a-------b-------c-------d-------e-------f-------g
            1       2                       |
                 3         4                |
                                            |
                                            |
                                            h
    """,
    {"ab": "", "bc": "", "cd": "", "de": "", "ef": "", "fg": "", "fh": "highway=primary"},
)


@pytest.fixture
def load(db, tmp_path):
    run(db, "import", "osm", MAP.write(tmp_path / "map.osm"), "--timezone", "Europe/Berlin")

    def load(rows, *options):
        (tmp_path / "speeds.csv").write_text(f"osm_way_id,geom,time_of_day,speed_kmh,direction\n{rows}\n")
        return run(db, "import", "speeds", tmp_path / "speeds.csv", *options)

    return load


def line(names):
    return '"LINESTRING({})"'.format(", ".join("{} {}".format(*MAP[name]) for name in names))


def attached(conn):
    query = """
        SELECT name || CASE WHEN forward THEN '>' ELSE '<' END, step, speed_kmh[1]
        FROM arc_speed JOIN arc ON arc.id = arc_id JOIN speed ON speed.id = speed_id"""
    return {name: (step, kmh) for name, step, kmh in conn.execute(query)}


def test_the_four_steps(load, conn, db, tmp_path):
    result = load(
        f"1,,08:00,11,forward\n1,,08:00,12,backward\n901,{line('21')},08:00,20,forward\n"
        f",{line('ce')},08:00,30,both\n5,,08:00,0,both"
    )
    expected = {
        "ab>": ("id", 11),
        "ab<": ("id", 12),
        "bc<": ("spatial", 20),
        **dict.fromkeys(["cd>", "cd<", "de>", "de<"], ("reverse_spatial", 30)),
        **dict.fromkeys(["ef>", "ef<"], ("neighbour", 30)),
    }
    found = attached(conn)
    assert found.pop("bc>")[0] == "neighbour"
    assert found == expected
    assert result["arcs"] == {"id": 2, "spatial": 1, "reverse_spatial": 4, "neighbour": 3, "left_over": 4}
    assert (result["roads"], sum(result["skipped_rows"].values())) == (4, 1)
    run(db, "import", "osm", tmp_path / "map.osm")
    assert expected.items() < attached(conn).items()


def test_gaps_are_filled_round_the_clock_and_routes_use_local_time(load, conn):
    load("1,,06:15,10,both\n1,,18:15,50,both")
    kmh = value(conn, "SELECT speed_kmh FROM speed")
    assert (len(kmh), kmh[25], kmh[49], kmh[73], kmh[1]) == (96, 10, 30, 50, 30)
    query = "SELECT 3.6 * distance_m / duration_s FROM personal_route_summary(NULL::text, %s, %s, %s)"
    for moment, speed in [("2024-07-01 04:20Z", 10), ("2024-01-01 17:20Z", 50)]:
        assert value(conn, query, MAP.point("a"), MAP.point("b"), moment) == pytest.approx(speed, rel=0.02)


def test_a_second_file_replaces_only_its_own_roads(load, conn):
    def stored():
        return value(conn, "SELECT array_agg(speed_kmh[1] ORDER BY id) FROM speed")

    load(f"1,,08:00,11,forward\n2,,08:00,12,both\n,{line('de')},08:00,13,both")
    load(f"1,,08:00,21,both\n,{line('de')},08:00,23,both")
    assert load("1,,08:00,31,both", "--dry-run")["roads"] == 1
    with pytest.raises(PrefdbError, match="No road"):
        load("999,,08:00,31,both", "--replace")
    assert stored() == [12, 21, 23]
    load("1,,08:00,41,both", "--replace")
    assert stored() == [41]
