import numpy as np
import psycopg
import pytest

from prefdb.database import value

CROSS = """
      n
    w x e
      s
"""
SQUARE = """
    a b
    d c
"""


def test_a_crossroads(draw):
    graph = draw(CROSS, "wxe nxs")
    assert graph.having("left_turn") == {"wxn", "nxe", "exs", "sxw"}
    assert graph.having("right_turn") == {"wxs", "sxe", "exn", "nxw"}
    assert graph.having("u_turn") == {turn for turn in graph.turns if turn[0] == turn[2]}
    assert len(graph.turns) == 20
    assert [graph.turns["wx" + to]["angle"] for to in "nesw"] == pytest.approx([-90, 0, 90, 180], abs=0.1)


def test_a_bend_is_no_turn(draw):
    graph = draw(SQUARE, "ab bc")
    assert graph.turns["abc"]["angle"] == pytest.approx(90, abs=0.1)
    assert not graph.having("left_turn") | graph.having("right_turn")


def test_the_heading_is_taken_near_the_vertex(draw):
    graph = draw("    e\n\n\n\n\na b c\n  d", "ab bce bd")
    assert (graph.turns["abe"]["left_turn"], graph.turns["abd"]["right_turn"]) == (0, 1)


def test_following_a_roundabout_is_no_turn(draw):
    graph = draw("  a b e\nf d c", {"adcba": "junction=roundabout", "be": "", "fd": ""})
    assert graph.turns["dba"]["angle"] == pytest.approx(-90, abs=0.1)
    assert (graph.turns["dba"]["left_turn"], graph.turns["dbe"]["right_turn"]) == (0, 1)


@pytest.mark.parametrize(
    ("road_class", "column"),
    [("trunk", "motorway"), ("motorway_link", "motorway"), ("tertiary_link", "rural"), ("service", "other_road")],
)
def test_a_turn_carries_the_arc_it_leaves(draw, road_class, column):
    turn = draw("a---b-c", {"ab": f"highway={road_class} maxspeed=36", "bc": ""}).turns["abc"]
    expected = {"duration": 10, "distance": 100, "motorway": 0, "rural": 0, "other_road": 0, column: 100}
    assert {name: turn[name] for name in expected} == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("at", "bc")
@pytest.mark.parametrize(
    ("tags", "column", "forward", "backward"),
    [
        ("traffic_calming=hump", "traffic_obstacle", 1, 1),
        ("railway=level_crossing", "traffic_obstacle", 1, 1),
        ("highway=stop", "traffic_obstacle", 1, 1),
        ("highway=give_way direction=backward", "traffic_obstacle", 0, 1),
        ("highway=traffic_signals", "traffic_signal", 1, 1),
        ("highway=crossing crossing=traffic_signals", "traffic_signal", 1, 1),
        ("highway=crossing crossing=zebra", "traffic_signal", 0, 0),
        ("highway=traffic_signals traffic_signals:direction=forward", "traffic_signal", 1, 0),
    ],
)
def test_obstacles_and_signals_count_once_in_the_direction_they_face(draw, at, tags, column, forward, backward):
    turns = draw("a b c d", "abc cd", nodes={at: tags}).turns
    assert turns["acd"][column] + turns["cdc"][column] == forward
    assert turns["dca"][column] + turns["cac"][column] == backward


@pytest.mark.parametrize("kind", ["bridge", "tunnel"])
def test_a_bridge_or_tunnel_counts_on_entering(draw, kind):
    graph = draw("a b c d e", {"ab": f"{kind}=no", "bc": f"{kind}=yes", "dc": f"{kind}=yes", "de": ""})
    assert graph.having(kind) == {"abc", "edc"}


def test_ways_cut_by_the_border_are_kept_as_far_as_their_nodes_go(draw):
    graph = draw("a b c d e", "XabYcdZe eX")
    assert graph.arcs.keys() == {"ab", "ba", "cd", "dc"}
    assert graph.summary["dropped_ways"] == {"outside the map": 1}


def test_loops_parallel_roads_and_repeated_nodes(draw):
    graph = draw("a b e\nd c f", "abb bc bfc cdac")
    arcs = {arc["id"]: arc for arc in graph.all_arcs}
    assert sorted(arc["ends"] for arc in arcs.values()) == ["ab", "ac", "ac", "ba", "bc", "bc", "ca", "ca", "cb", "cb"]
    assert all(arcs[arc["twin"]]["osm_way_id"] == arc["osm_way_id"] for arc in arcs.values())
    loop = draw(SQUARE, "abcda").summary
    assert (loop["vertices"], loop["arcs"], loop["turns"]) == (1, 2, 4)


def test_islands(draw):
    graph = draw("a b c d\ne f", {"ab": "", "bc": "", "cd": "oneway=yes", "ef": ""})
    assert {name for name, arc in graph.arcs.items() if not arc["connected"]} == {"cd", "ef", "fe"}


def test_feature_values_and_means_agree_with_the_turns(draw, sandbox):
    graph = draw(CROSS, {"wxe": "highway=primary", "nxs": "oneway=yes"}, nodes={"x": "highway=traffic_signals"})
    turns = sorted(graph.turns.values(), key=lambda turn: turn["id"])
    from_arc = np.searchsorted(sorted(arc["id"] for arc in graph.all_arcs), [turn["from_arc"] for turn in turns])
    means = dict(sandbox.execute("SELECT name, mean FROM feature WHERE in_paper"))
    checked = set()
    for scope, index in (("arc", from_arc), ("turn", slice(None))):
        for name, packed in sandbox.execute("SELECT * FROM feature_values(%s)", [scope]):
            if name in means:
                expected = [turn[name] for turn in turns]
                assert np.frombuffer(packed, ">f4")[index] == pytest.approx(expected)
                assert means[name] == pytest.approx(np.mean(expected))
                checked.add(name)
    assert len(checked) == 12


def test_a_users_feature(draw, sandbox):
    draw("a b c", {"ab": "", "bc": "toll=yes"})
    add = (
        "INSERT INTO feature (name, unit, description, scope, position, expression) VALUES (%s, '', '', 'turn', %s, %s)"
    )
    name = "it's 100% toll"
    sandbox.execute(add, [name, 900, "(to_arc.tags->>'toll' LIKE 'y%' AND from_arc.id <> to_arc.twin)::int"])
    packed = value(sandbox, "SELECT values FROM feature_values('turn') WHERE name = %s", name)
    assert sorted(np.frombuffer(packed, ">f4")) == [0, 0, 0, 0, 0, 1]
    assert value(sandbox, "SELECT mean FROM feature WHERE name = %s", name) == pytest.approx(1 / 6)
    with pytest.raises(psycopg.errors.UndefinedColumn):
        sandbox.execute(add, ["typo", 901, "turn.nothing"])
