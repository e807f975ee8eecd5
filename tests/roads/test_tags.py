"""What tags mean for a car, each case on a drawn map."""

import pytest

from prefdb.roads.speeds import CLASS_SPEED, MPH

BOTH, FORWARD, BACKWARD, CLOSED = {"bc", "cb"}, {"bc"}, {"cb"}, set()
LINKED = ["trunk", "primary", "secondary", "tertiary"]
TWO_WAY = [*LINKED, *(f"{kind}_link" for kind in [*LINKED, "motorway"])]
TWO_WAY += ["unclassified", "residential", "living_street", "service", "road"]


@pytest.fixture
def road(draw):
    """The road b-c, 100 m long, after a plain one."""
    return lambda tags: draw("a---b---c", {"ab": "", "bc": tags})


@pytest.mark.parametrize(
    ("tags", "arcs"),
    [
        *((f"highway={kind}", BOTH) for kind in TWO_WAY),
        ("highway=track motor_vehicle=yes", BOTH),
        ("highway=pedestrian motorcar=destination", BOTH),
        ("construction=minor", BOTH),
        *((f"oneway={value}", FORWARD) for value in ("yes", "1", "true")),
        ("oneway=-1", BACKWARD),
        ("oneway=alternating", BOTH),
        ("highway=motorway", FORWARD),
        ("highway=motorway oneway=no", BOTH),
        ("junction=roundabout", FORWARD),
        ("junction=circular", FORWARD),
        ("junction=roundabout oneway=no", BOTH),
        ("oneway=yes oneway:motorcar=no", BOTH),
        ("oneway:vehicle=-1 oneway:motor_vehicle=yes", FORWARD),
        ("oneway=yes oneway:bicycle=no", FORWARD),
        ("access=no vehicle=yes", BOTH),
        ("vehicle=no motor_vehicle=yes", BOTH),
        ("motor_vehicle=no motorcar=yes", BOTH),
        ("motor_vehicle:forward=no", BACKWARD),
        ("access=no motorcar:forward=yes", FORWARD),
        ("access=agricultural;yes", BOTH),
        ("route=ferry motorcar=yes", BOTH),
    ],
)
def test_open_directions(road, tags, arcs):
    assert road(tags).arcs.keys() - {"ab", "ba"} == arcs


@pytest.mark.parametrize(
    ("tags", "reason"),
    [
        *((f"highway={kind}", "not a road for cars") for kind in ("footway", "track", "pedestrian")),
        ("highway=track access=yes", "not a road for cars"),
        ("highway=cycleway motor_vehicle=yes", "not a road for cars"),
        ("route=ferry foot=yes", "not a road for cars"),
        ("area=yes", "an area"),
        ("highway=construction construction=primary", "under construction or proposed"),
        ("highway=proposed", "under construction or proposed"),
        ("construction=yes", "under construction or proposed"),
        ("impassable=yes", "impassable"),
        ("oneway=reversible", "reversible one-way"),
        *(
            (f"access={value}", "closed to cars")
            for value in ("no", "agricultural", "forestry", "emergency", "military", "psv", "bus")
        ),
        ("access=yes motorcar=no", "closed to cars"),
        ("oneway=yes vehicle:forward=no", "closed to cars"),
    ],
)
def test_closed_roads_are_counted(road, tags, reason):
    graph = road(tags)
    assert graph.arcs.keys() == {"ab", "ba"}
    assert graph.summary["dropped_ways"] == {reason: 1}


@pytest.mark.parametrize("value", ["private", "destination", "delivery", "customers", "permit", "no;private"])
def test_restricted_roads_are_marked_where_they_are_entered(draw, value):
    graph = draw("a b c d", {"ab": "", "bc": f"access={value}", "cd": f"access={value}"})
    assert {name for name, arc in graph.arcs.items() if arc["restricted"]} == {"bc", "cb", "cd", "dc"}
    assert graph.having("enters_restricted") == {"abc"}


@pytest.mark.parametrize(
    ("tags", "outcome"),
    [
        *((f"barrier={kind}", "blocks") for kind in ("bollard", "block", "fence")),
        *((f"barrier={kind}", "obstacle") for kind in ("gate", "lift_gate", "toll_booth")),
        *((f"barrier={kind}", "passes") for kind in ("cattle_grid", "kerb")),
        ("barrier=gate locked=yes", "blocks"),
        ("barrier=gate access=no", "blocks"),
        ("barrier=cattle_grid motor_vehicle=no", "blocks"),
        ("barrier=bollard motorcar=yes", "obstacle"),
        ("barrier=gate access=private", "restricted"),
        ("barrier=bollard access=destination", "restricted"),
    ],
)
def test_barriers(draw, tags, outcome):
    graph = draw("a b c d", "abc cd", nodes={"b": tags})
    if outcome == "blocks":
        assert {turn for turn in graph.turns if turn[1] == "b"} == {"aba", "cbc"}
    elif outcome == "restricted":
        assert graph.having("enters_restricted") == {"abc", "cba"}
    else:
        assert graph.turns["acd"]["traffic_obstacle"] == (outcome == "obstacle")
        assert not graph.having("enters_restricted")


@pytest.mark.parametrize(
    ("tags", "forward", "backward"),
    [
        ("maxspeed=70", 70, 70),
        ({"maxspeed": "70 km/h"}, 70, 70),
        ({"maxspeed": "30 mph"}, 30 * MPH, 30 * MPH),
        ({"maxspeed": "10 knots"}, 18.52, 18.52),
        ("maxspeed=walk", 6, 6),
        ("maxspeed=none", 130, 130),
        ("maxspeed=DE:urban", 50, 50),
        ("maxspeed=DE:rural", 100, 100),
        ("maxspeed=DE:zone:30", 30, 30),
        ("maxspeed=60;40", 40, 40),
        ("maxspeed=50 maxspeed:forward=70", 70, 50),
        ("maxspeed:backward=70", 25, 70),
        ("maxspeed=80 surface=gravel", 30, 30),
        ("maxspeed=50 surface=cobblestone", 25, 25),
        ("maxspeed=20 surface=gravel", 20, 20),
        ("route=ferry motor_vehicle=yes duration=00:01", 6, 6),
        ("route=ferry motor_vehicle=yes duration=0:00:30", 12, 12),
        ("route=ferry motor_vehicle=yes duration=2", 3, 3),
        ("route=ferry motor_vehicle=yes duration=PT1M", 6, 6),
    ],
)
def test_speeds(road, tags, forward, backward):
    graph = road(tags)
    speeds = [3.6 * graph.arcs[arc]["length_m"] / graph.arcs[arc]["duration_s"] for arc in ("bc", "cb")]
    assert speeds == pytest.approx([forward, backward], rel=1e-3)
    assert graph.summary["unread_maxspeeds"] == 0
    assert graph.arcs["bc"]["ferry"] == ("route=ferry" in tags)


@pytest.mark.parametrize("value", ["signals", "0", "-5", "fast"])
def test_an_unread_maxspeed_takes_the_class_default(road, value):
    graph = road(f"highway=primary maxspeed={value}")
    assert graph.arcs["bc"]["duration_s"] == pytest.approx(360 / CLASS_SPEED["primary"], rel=1e-3)
    assert graph.summary["unread_maxspeeds"] == 1


def test_lanes_name_and_kept_tags(road):
    arcs = road({"lanes": "4", "lanes:forward": "3", "toll": "yes", "note": "x", "name": "O'Neil\t\\"}).arcs
    assert (arcs["bc"]["lanes"], arcs["cb"]["lanes"], arcs["ab"]["lanes"]) == (3, 2, None)
    assert (arcs["bc"]["tags"], arcs["bc"]["name"]) == ({"toll": "yes"}, "O'Neil\t\\")
