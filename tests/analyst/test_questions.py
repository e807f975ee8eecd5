"""Alternatives, explanations, isochrones and users' own features."""

import itertools
import json

import psycopg
import pytest
import shapely

from prefdb.database import rows, value
from prefdb.learning import simulation
from tests.analyst.conftest import EAST, WEST
from tests.conftest import run
from tests.routing.conftest import warnings

NOON = "'2024-04-02 12:00+02'"
CENTRE = "ST_Point(9.6003, 56.8021)"
OPTIONS = [
    "",
    ", preference => 'shortest'",
    """, weights => '{"duration": 1, "left_turn": 50}'""",
    ", via => ARRAY[ST_Point(9.6, 56.81)]",
    ", avoid => ST_Expand(ST_Point(9.6, 56.8, 4326), 0.004)",
]


def calls(conn, count):
    """Arguments from real trips, under each kind of option in turn."""
    trips = conn.execute("SELECT driver, origin, destination FROM trip ORDER BY id LIMIT %s", [count])
    for (driver, origin, destination), option in zip(trips.fetchall(), itertools.cycle(OPTIONS)):
        yield f"('{driver}', '{origin}'::geometry, '{destination}'::geometry, {NOON}{option})"


@pytest.fixture
def fussy(fleet):
    """Every driver has dislikes of their own."""
    fleet.execute("""
        INSERT INTO driver_factor SELECT model_id, driver, id, 1.5 FROM model_driver, arc WHERE id % 7 = 0
        ON CONFLICT DO NOTHING""")
    return fleet


def test_alternatives_begin_with_the_route_and_differ_clearly(fussy):
    counts = []
    for call in calls(fussy, 20):
        [best] = rows(fussy, f"SELECT * FROM personal_route_summary{call}")
        found = rows(fussy, f"SELECT * FROM personal_route_alternatives{call}")
        assert found[0] == best
        if best["status"] == "ok":
            costs = [route["cost"] for route in found]
            assert all(a <= b * (1 + 1e-5) for a, b in itertools.pairwise(costs)) and costs[-1] <= 1.5 * costs[0]
            lines = [shapely.transform(shapely.from_wkb(route["geom"]), lambda xy: xy * (0.5476, 1)) for route in found]
            for one, other in itertools.combinations(lines, 2):
                assert shapely.shared_paths(one, other).geoms[0].length < 0.75 * min(one.length, other.length)
            counts.append(len(found))
        assert rows(fussy, f"SELECT * FROM personal_route_summary{call}") == [best]  # no penalty stays behind
    assert max(counts) == 3 and sum(counts) > 2 * len(counts)


def test_alternatives_report_true_costs_and_keep_out_of_closed_roads(fleet):
    fleet.execute("INSERT INTO closure (geom) VALUES (ST_Expand(ST_Point(9.6, 56.8), 0.003))")
    query = f"SELECT * FROM personal_route_alternatives(7, {WEST}, {EAST}, preference => 'shortest', k => 5)"
    found = rows(fleet, query)
    assert 2 < len(found) <= 5
    assert [route["cost"] for route in found] == pytest.approx([route["distance_m"] for route in found], rel=1e-4)
    assert not value(fleet, f"SELECT bool_or(ST_Intersects(r.geom, closure.geom)) FROM ({query}) r, closure")


def test_alternatives_say_why_there_are_none(fleet):
    query = "SELECT array_agg(status) FROM personal_route_alternatives('anna', {}, {})"
    assert value(fleet, query.format("ST_Point(0, 0)", EAST)) == ["origin_off_network"]
    assert value(fleet, query.format("NULL", EAST)) == ["invalid_input"]
    assert value(fleet, query.format(EAST, EAST)) == ["ok"]
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="from 1 to 10"):
        fleet.execute(query.format(WEST, f"{EAST}, k => 0"))


def test_an_explanation_adds_up_to_the_summary(fussy):
    checked = 0
    for call in calls(fussy, 20):
        [route] = rows(fussy, f"SELECT * FROM personal_route_summary{call}")
        parts = {part["feature"]: part for part in rows(fussy, f"SELECT * FROM explain_route{call}")}
        if route["status"] != "ok":
            assert not parts
            continue
        assert len(parts) == 12
        assert parts["distance"]["amount"] == pytest.approx(route["distance_m"], rel=1e-4)
        assert parts["duration"]["amount"] == pytest.approx(route["duration_s"], rel=1e-4)
        total = {name: sum(part[name] for part in parts.values()) for name in ("share", "cost", "fastest_cost")}
        assert total["share"] == pytest.approx(1)
        if route["cost"] < 10_000:  # else it holds the surcharge for a private road
            assert total["cost"] == pytest.approx(route["cost"], rel=1e-4)
            assert total["cost"] <= total["fastest_cost"] * (1 + 1e-4)
            checked += 1
    assert checked >= 15


def test_an_explanation_counts_the_turns_of_both_routes(fleet):
    count = f"""
        SELECT sum(left_turn) FROM (SELECT edge AS from_arc, lead(edge) OVER (ORDER BY seq) AS to_arc
            FROM personal_route_steps('carla', {WEST}, {EAST}, {NOON}, preference => %s)) step JOIN turn USING (from_arc, to_arc)"""
    [left] = rows(fleet, f"SELECT * FROM explain_route('carla', {WEST}, {EAST}, {NOON}) WHERE feature = 'left_turn'")
    assert (left["amount"], left["fastest_amount"]) == (value(fleet, count, None), value(fleet, count, "fastest"))
    assert left["cost"] == pytest.approx(left["amount"] * left["weight"] * left["multiplier"])


@pytest.mark.parametrize("option", ["", OPTIONS[1], ", avoid => ST_Expand(ST_Point(9.608, 56.803, 4326), 0.002)"])
@pytest.mark.parametrize("seconds", [100, 240])
def test_an_isochrone_holds_the_places_that_routes_reach_in_time(fussy, option, seconds):
    query = f"""
        WITH place AS (SELECT array_agg(ST_LineInterpolatePoint(geom, 0.5) ORDER BY id) AS points FROM arc WHERE id % 5 = 0),
        area AS MATERIALIZED (SELECT personal_isochrone('anna', {CENTRE}, {seconds}, {NOON}{option}) AS geom)
        SELECT bool_and(ST_IsValid(geom) AND GeometryType(geom) = 'POLYGON' AND ST_SRID(geom) = 4326) AS valid,
               count(*) FILTER (WHERE duration_s <= {seconds}) AS reached,
               avg(inside::int) FILTER (WHERE duration_s <= {seconds}) AS held,
               avg(inside::int) FILTER (WHERE duration_s > 1.3 * {seconds} + 20) AS wrongly_held
        FROM place, area, personal_matrix('anna', ARRAY[{CENTRE}], points, {NOON}{option}),
             ST_Intersects(geom, points[destination_idx]) inside"""
    [found] = rows(fussy, query)
    assert found["valid"] and found["reached"] > 10
    assert found["held"] > 0.99 and found["wrongly_held"] < 0.1


def test_an_isochrone_of_no_time_is_a_spot_and_bad_input_is_named(fleet):
    assert 0 < value(fleet, f"SELECT ST_Area(personal_isochrone(NULL, {CENTRE}, 0)::geography)") < 10_000
    everything = f"SELECT bool_and(ST_Covers(area, geom)) FROM personal_isochrone(1, {CENTRE}, 86400) area, vertex"
    assert value(fleet, everything)
    cases = {"ST_Point(0, 0), 60": "from any road", "NULL, 60": "not a point"}
    cases |= {f"{CENTRE}, {seconds}": "seconds must be" for seconds in ("-1", "'NaN'", "NULL", "1e9")}
    for arguments, cause in cases.items():
        with warnings(fleet) as heard:
            assert value(fleet, f"SELECT personal_isochrone('anna', {arguments})") is None
        assert cause in heard[0]


def test_training_weighs_a_users_feature(fleet_db, new_database):
    zone = "ST_Intersects(arc.geom, ST_Expand(ST_Point(9.6, 56.8, 4326), 0.008))::int * arc.length_m"
    in_zone = f"SELECT amount FROM explain_route(NULL, {WEST}, {EAST}) WHERE feature = 'zone'"
    with new_database(fleet_db) as db, db.connect() as conn:
        conn.execute(
            "SELECT add_feature('zone', %s, 'm'), add_feature('noise', '(arc.id %% 2) * arc.length_m', 'm')", [zone]
        )
        simulation.simulate(db, 300, [{"duration": 0.1, "distance": 0.05, "zone": 0.3, "u_turn": 60.0}], drivers=6)
        run(db, "train", "--simulated", "--clusters", 1, "--road-rounds", 0, "--iterations", 1000, "--no-safeguards")
        worth = dict(conn.execute("SELECT feature, worth_s FROM cluster_weight WHERE cluster = 0").fetchall())
        assert worth["zone"] > max(5 * worth["noise"], worth["distance"])
        assert value(conn, in_zone) == 0 < value(conn, in_zone.replace(EAST, f"{EAST}, preference => 'shortest'"))


def test_a_feature_can_be_weighed_at_once_and_replaced(fleet):
    query = f"SELECT amount FROM explain_route(NULL, {WEST}, {EAST}, weights => %s) WHERE feature = %s"
    name, amounts = "it's; sharp", []
    for expression in ("1", "2 -- a comment"):
        fleet.execute("SELECT add_feature(%s, %s, scope => 'turn')", [name, expression])
        amounts.append(value(fleet, query, json.dumps({name: 1}), name))
    assert amounts[1] == 2 * amounts[0] > 0


def test_editing_the_table_of_features_shows_in_the_next_route(fleet):
    query = f"SELECT amount FROM explain_route(NULL, {WEST}, {EAST}, preference => 'fastest') WHERE feature = %s"
    metres = value(fleet, query, "rural")
    fleet.execute("UPDATE feature SET expression = '2 * ' || expression WHERE name = 'rural'")
    assert value(fleet, query, "rural") == pytest.approx(2 * metres) and metres > 0
    fleet.execute("DELETE FROM feature WHERE name = 'rural'")
    assert value(fleet, query, "rural") is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("'duration', '1'", "built-in"),
        ("'a', '-arc.length_m'", "negative"),
        ("'a', 'arc.height'", "height"),
        ("'a', NULL", "needs a name"),
        ("'a', '1', scope => 'road'", "arc or turn"),
    ],
)
def test_a_bad_feature_is_refused(fleet, arguments, message):
    with pytest.raises(psycopg.Error, match=message):
        fleet.execute(f"SELECT add_feature({arguments})")
