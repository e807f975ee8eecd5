from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.roads.conftest import Graph

CROSS = """
      n
    w x e
      s
"""
ARMS = "wx xe nx xs"
LADDER = """
    a b c d e
      f g h
"""
RUNGS = "ab bc cd de bf cg dh"


def exits(graph, route):
    return {vertex for vertex in "abcdefghnesw" if graph.allows(route + vertex)}


def test_no_bans_one_turn(draw):
    graph = draw(CROSS, ARMS, relations=[("no_left_turn", "wx", "x", "nx")])
    assert exits(graph, "wx") == set("esw")
    assert exits(graph, "nx") == set("nesw")
    assert graph.summary["restrictions"] == 1


def test_only_bans_the_others(draw):
    graph = draw(CROSS, ARMS, relations=[("only_straight_on", "wx", "x", "xe")])
    assert exits(graph, "wx") == {"e"}
    assert exits(graph, "ex") == set("nesw")


def test_two_onlys_keep_both_exits(draw):
    relations = [("only_straight_on", "wx", "x", "xe"), ("only_right_turn", "wx", "x", "xs")]
    assert exits(draw(CROSS, ARMS, relations=relations), "wx") == set("es")


def test_no_u_turn_leaves_the_way_on(draw):
    graph = draw(CROSS, "wxe nx xs", relations=[("no_u_turn", "wxe", "x", "wxe"), ("no_u_turn", "nx", "x", "nx")])
    assert (exits(graph, "wx"), exits(graph, "ex"), exits(graph, "nx")) == (set("nes"), set("nws"), set("esw"))


def test_the_sign_picks_the_half_of_a_way_that_runs_through(draw):
    graph = draw(CROSS, "wxe nxs", relations=[("no_left_turn", "wxe", "x", "nxs")])
    assert (exits(graph, "wx"), exits(graph, "ex")) == (set("esw"), set("new"))


def test_no_entry_and_no_exit_have_several_members(draw):
    graph = draw(CROSS, ARMS, relations=[("no_entry", "wx xe", "x", "nx"), ("no_exit", "xs", "x", "wx xe")])
    assert (exits(graph, "wx"), exits(graph, "ex"), exits(graph, "sx")) == (set("esw"), set("esw"), set("ns"))


@pytest.mark.parametrize("tags", ["restriction:motorcar=no_left_turn", "restriction=no_left_turn except=bus;psv"])
def test_restrictions_that_bind_cars(draw, tags):
    assert not draw(CROSS, ARMS, relations=[(tags, "wx", "x", "nx")]).allows("wxn")


@pytest.mark.parametrize(
    ("relation", "reason"),
    [
        (("restriction=no_left_turn except=bus;motorcar", "wx", "x", "nx"), "not for cars"),
        (("restriction:hgv=no_left_turn", "wx", "x", "nx"), "not for cars"),
        (("type=restriction:hgv restriction=no_left_turn", "wx", "x", "nx"), "not for cars"),
        (("no_right_turn_on_red", "wx", "x", "xs"), "conditional"),
        (("restriction:conditional=no_left_turn@(Mo-Fr)", "wx", "x", "nx"), "conditional"),
        (("restriction=no_left_turn hour_on=7 hour_off=9", "wx", "x", "nx"), "conditional"),
        (("no_left_turn", "wx", "", "nx"), "broken"),
        (("give_way", "wx", "x", "nx"), "broken"),
        (("only_left_turn", "wx", "x", "xy"), "on a road that is closed or outside the map"),
        (("only_left_turn", "wx", "e", "nx"), "its roads do not join in that direction"),
    ],
)
def test_ignored_restrictions_are_counted(draw, relation, reason):
    graph = draw(CROSS, ARMS, relations=[relation])
    assert exits(graph, "wx") == set("nesw")
    assert (graph.summary["restrictions"], graph.summary["ignored_restrictions"]) == (0, {reason: 1})


@pytest.mark.parametrize(("first", "second", "order"), list(product(["bc", "cb"], ["cd", "dc"], [1, -1])))
def test_via_ways_drawn_and_listed_in_any_order(draw, first, second, order):
    via = " ".join([first, second][::order])
    graph = draw(LADDER, f"ba {via} de bf cg hd", relations=[("no_right_turn", "ba", via, "hd")])
    assert exits(graph, "abcd") == set("ce")
    assert exits(graph, "fbcd") == exits(graph, "bcd") == set("ceh")
    assert graph.allows("hdcba")


def test_a_via_way_of_several_arcs(draw):
    graph = draw(LADDER, "ab dcb de bf cg dh", relations=[("no_straight_on", "ab", "dcb", "de")])
    assert (exits(graph, "abc"), exits(graph, "abcd")) == (set("bdg"), set("ch"))


def test_only_via_ways_bans_every_deviation(draw):
    graph = draw(LADDER, RUNGS, relations=[("only_right_turn", "ab", "bc cd", "dh")])
    assert [exits(graph, route) for route in ("ab", "abc", "abcd")] == [{"c"}, {"d"}, {"h"}]
    assert exits(graph, "fbc") == set("bdg")


def test_overlapping_restrictions(draw):
    relations = [
        ("no_right_turn", "ab", "bc cd", "dh"),
        ("no_straight_on", "bc", "cd", "de"),
        ("no_right_turn", "bc", "c", "cg"),
    ]
    graph = draw(LADDER, RUNGS, relations=relations)
    assert [exits(graph, route) for route in ("abc", "abcd", "fbcd", "gcd")] == [
        set("bd"), set("c"), set("ch"), set("ceh"),
    ]  # fmt: skip


def test_islands_made_by_restrictions(draw):
    relations = [("no_right_turn", "bc", "c", "cg"), ("no_left_turn", "cd", "c", "cg")]
    graph = draw(LADDER, RUNGS, relations=relations)
    assert {name for name, arc in graph.arcs.items() if not arc["connected"]} == {"cg", "gc"}


def test_an_arc_reached_only_through_an_extra_state_is_connected(draw):
    ways = dict.fromkeys(["ab", "bc", "cd", "dha"], "oneway=yes") | {"cg": ""}
    graph = draw(LADDER, ways, relations=[("no_right_turn", "ab", "bc", "cg")])
    assert {name for name, arc in graph.arcs.items() if not arc["connected"]} == {"cg", "gc"}


def test_the_search_graph_allows_exactly_the_walks_without_a_banned_sequence(draw, sandbox):
    arcs = draw("a b\nc", "ab bc ca").arcs
    walks = ["".join(walk) for size in range(3, 8) for walk in product("abc", repeat=size)]
    walks = [walk for walk in walks if not any(2 * vertex in walk for vertex in "abc")]

    @settings(max_examples=40)
    @given(st.sets(st.sampled_from([walk for walk in walks if len(walk) < 7]), max_size=12))
    def check(banned):
        sandbox.execute("DELETE FROM restriction")
        for walk in banned:
            ids = [arcs[walk[at : at + 2]]["id"] for at in range(len(walk) - 1)]
            sandbox.execute("INSERT INTO restriction (arcs) VALUES (%s)", [ids])
        sandbox.execute("SELECT _build_turns(), _build_states()")
        graph = Graph(sandbox, {})
        assert all(graph.allows(walk) != any(ban in walk for ban in banned) for walk in walks)

    check()
