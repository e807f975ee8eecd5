"""Routes on drawn maps, where a character is 25 m."""

import pytest

from prefdb.database import rows

BLOCK = """
a-1-2-b-5-e
|     |
|     3
d--4--c
"""


@pytest.mark.parametrize(
    ("oneway", "ends", "expected"),
    [
        ("no", "12", ("", 50)),
        ("no", "21", ("", 50)),
        ("yes", "12", ("", 50)),
        ("yes", "21", ("bcda", 400)),
        ("yes", "11", ("", 0)),
        ("yes", "bb", ("", 0)),
        ("yes", "ab", ("", 150)),
        ("yes", "ba", ("cd", 300)),
        ("yes", "b5", ("", 50)),
        ("yes", "5b", ("", 50)),
        ("yes", "ee", ("", 0)),
        ("yes", "e1", ("bcda", 450)),
        ("no", "13", ("b", 150)),
        ("no", "4e", ("cb", 250)),
    ],
)
def test_snapping(draw, oneway, ends, expected):
    assert draw(BLOCK, {"ab": f"oneway={oneway}", "bcda": "", "be": ""}).route(ends) == expected


def test_a_road_that_loops_back_to_its_own_start(draw):
    sheet = draw(BLOCK, {"bcdab": "oneway=yes", "be": ""})
    assert [sheet.route(ends) for ends in ("31", "13", "5b")] == [("cda", 300), ("b", 150), ("", 50)]
    sheet = draw(BLOCK, "bcdab be")
    assert [sheet.route(ends) for ends in ("32", "23", "41")] == [("b", 100), ("b", 100), ("da", 200)]


def test_parallel_roads_between_two_junctions(draw):
    sheet = draw("x-a--1--b-y\n  |     |\n  c--2--d", "xa ab acdb by")
    assert [sheet.route(ends) for ends in ("xy", "x2", "2y")] == [("ab", 250), ("ac", 175), ("db", 175)]


def test_a_point_beside_the_road(draw):
    summary = draw("a-------b\n\n  1\n     2", "ab").summary("12")
    measures = [summary[name] for name in ("origin_snap_m", "destination_snap_m", "distance_m")]
    assert measures == pytest.approx([50, 75, 75], abs=0.3)


@pytest.mark.parametrize("access", ["private", "destination"])
def test_private_roads_serve_only_a_routes_ends(draw, access):
    sheet = draw("x-a--1--b-y\n  |     |\n  c-----d", {"xa": "", "ab": f"access={access}", "acdb": "", "by": ""})
    for more in ("", "preference => 'shortest'", """weights => '{"left_turn": 1e6}'"""):
        assert sheet.route("xy", more) == ("acdb", 350)
    assert sheet.route("ay") == ("cdb", 300)
    assert sheet.route("xb") == ("acd", 300)
    assert [sheet.route(ends) for ends in ("x1", "1y", "a1")] == [("a", 125), ("b", 125), ("", 75)]


def test_a_dead_car_park_is_passed_over(draw):
    sheet = draw("a-------b-c\n|       |\nd-------e\n\np1-2q", "ab bc adeb pq")
    assert sheet.route("1c") == ("eb", 275)
    assert sheet.summary("c1")["destination_snap_m"] == pytest.approx(50, abs=0.3)
    assert sheet.route("12") == ("", 50)


def test_a_one_way_trap_is_passed_over(draw):
    sheet = draw(
        "a-------b-c\n|       |\nd-------e\n|\np-1-q", {"ab": "maxspeed=5", "bc": "", "adeb": "", "dpq": "oneway=yes"}
    )
    assert sheet.route("c1") == ("bedp", 400)
    assert sheet.route("1c") == ("eb", 250)


CROSS = """
    n
    |
w-1-a---b-2-e
    |   3
    s---t
"""
CROSS_WAYS = "wa na ab be as st tb"


def test_restrictions(draw):
    sheet = draw(CROSS, CROSS_WAYS, relations=[("no_right_turn", "wa", "ab", "tb")])
    assert [sheet.route(ends) for ends in ("12", "n3", "13")] == [("ab", 200), ("ab", 175), ("ast", 225)]


def test_via_points_keep_order_direction_and_restrictions(draw):
    sheet = draw(CROSS, CROSS_WAYS, relations=[("only_straight_on", "wa", "a", "ab")])
    assert sheet.route("n3", f"via => ARRAY[{sheet.at('s')}]") == ("ast", 225)
    assert sheet.route("12", f"via => ARRAY[{sheet.at('e')}, {sheet.at('n')}]") == ("abebanab", 700)
    assert sheet.route("1n", f"via => ARRAY[{sheet.at('a')}]") == sheet.route("1n") == ("aba", 300)
    assert sheet.route("12", "via => '{}'") == sheet.route("12", f"via => ARRAY[{sheet.at('2')}]")
    assert sheet.route("12", "via => ARRAY[ST_Point(11, 50)]") == "via_off_network"
    assert sheet.route("12", "via => ARRAY[NULL::geometry]") == "invalid_input"


def test_avoid(draw):
    sheet = draw(CROSS.replace("a---b", "a-4-b"), CROSS_WAYS)
    for shape in (sheet.at("4"), f"ST_Buffer(ST_Transform({sheet.at('4')}, 3857), 20)"):
        assert sheet.route("12", f"avoid => {shape}") == ("astb", 300)
    assert sheet.route("12", f"avoid => ST_Collect({sheet.at('4')}, {sheet.at('3')})") == "no_route"
    assert sheet.route("12", "avoid => 'POLYGON EMPTY'") == sheet.route("12") == ("ab", 200)


def test_closures_hold_for_their_period(draw):
    sheet = draw(CROSS, CROSS_WAYS)
    sheet.conn.execute(
        "INSERT INTO closure (osm_way_id, starts_at, ends_at) VALUES (%s, '2024-05-01Z', '2024-05-02Z')",
        [sheet.drawn.way_id("ab")],
    )
    found = [sheet.route("12", f"'2024-{day}Z'")[0] for day in ("04-30", "05-01", "05-02")]
    assert found == ["ab", "astb", "ab"]
    sheet.conn.execute(f"INSERT INTO closure (geom) VALUES ({sheet.at('3')})")
    assert sheet.route("12", "'2024-05-01Z'") == "no_route"
    sheet.conn.execute("DELETE FROM closure")
    assert sheet.route("12", "'2024-05-01Z'")[0] == "ab"


def test_preferences_and_weights(draw):
    fast = "highway=primary maxspeed=90"
    sheet = draw(CROSS, dict.fromkeys(CROSS_WAYS.split(), fast) | {"ab": "maxspeed=10"})
    assert sheet.route("12")[0] == sheet.route("12", "preference => 'fleet'")[0] == "astb"
    assert sheet.route("12", "preference => 'shortest'")[0] == "ab"
    assert sheet.route("12", """weights => '{"duration": 1, "right_turn": 60}'""")[0] == "ab"
    assert sheet.summary("12", """weights => '{"distance": 2}'""")["cost"] == pytest.approx(400, abs=0.1)


def test_steps(draw):
    sheet = draw(CROSS, CROSS_WAYS)
    steps = rows(sheet.conn, f"SELECT * FROM personal_route_steps{sheet.call('13')}")
    assert [(step["seq"], step["name"], round(step["distance_m"])) for step in steps] == [
        (1, "wa", 50),
        (2, "ab", 100),
        (3, "tb", 25),
        (4, None, 0),
    ]
    assert (steps[-1]["edge"], steps[-1]["agg_cost"]) == (-1, pytest.approx(sheet.summary("13")["cost"]))


@pytest.mark.parametrize("tags", ["", "oneway=yes"])
def test_a_map_of_one_road(draw, tags):
    sheet = draw("a-1-2-b", {"ab": tags})
    assert sheet.route("12") == ("", 50)
    assert sheet.route("21") == ("no_route" if tags else ("", 50))
