"""Which roads a trip is matched to."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prefdb.database import value
from prefdb.demo.town import write_town
from prefdb.roads.importing import import_osm
from tests.conftest import run
from tests.drawn import Drawn
from tests.trips.gps import BLOCKS, chain, drive, match, noisy, points, stand, wkt

BANNED = """
    WITH route AS (SELECT %s::int[] AS arcs)
    SELECT EXISTS (SELECT FROM route, unnest(arcs, arcs[2:]) step (from_arc, to_arc)
                   LEFT JOIN turn USING (from_arc, to_arc) WHERE step.to_arc IS NOT NULL AND turn.id IS NULL)
        OR EXISTS (SELECT FROM route, restriction ban, unnest(array_positions(route.arcs, ban.arcs[1])) place
                   WHERE route.arcs[place : place + cardinality(ban.arcs) - 1] = ban.arcs)"""


@pytest.fixture(scope="module")
def town(new_database, tmp_path_factory):
    with new_database() as db, db.connect() as conn:
        import_osm(db, write_town(tmp_path_factory.mktemp("town") / "town.osm.pbf"), "UTC")
        yield conn


@pytest.mark.parametrize("every", [1, 15])
@pytest.mark.parametrize("route", ["1bcgfbc2", "1bfgigc2", "1bcb1", "1bcdhgcdhgc3"])
def test_real_loops_and_u_turns_are_kept(sandbox, route, every):
    [trip] = match(sandbox, noisy(drive(route, every=every), 5))
    assert (trip["status"], trip["via"]) == ("matched", route[1:-1])


@pytest.mark.parametrize("every", [1, 15])
@pytest.mark.parametrize("noise", [5, 15])
def test_a_standing_car_invents_no_loop(sandbox, noise, every):
    for seed in range(10):
        wait = noisy(stand("b", 280, every), noise, seed)
        [trip] = match(sandbox, chain(drive("1b", every=every), wait, drive("bc2", every=every), pause=1))
        assert (trip["status"], trip["via"]) == ("matched", "bc")


def test_a_banned_turn_is_not_matched_even_if_it_was_driven(db, conn, tmp_path):
    bans = [("no_right_turn", "ab", "b", "bf"), ("no_u_turn", "bc", "cg", "fg")]
    import_osm(db, Drawn(**BLOCKS, relations=bans).write(tmp_path / "map.osm"), "UTC")
    for route, banned in [("1bfe", "bf"), ("1bcgfe", "bcgf")]:
        [trip] = match(conn, drive(route))
        assert trip["arcs"] and not value(conn, BANNED, trip["arcs"])
        assert trip["via"] != banned
    assert match(conn, drive("2cgfe"))[0]["via"] == "cgf"


def random_route(town, rng):
    """The fastest route between two vertices, as its arcs and its line."""
    vertices = value(town, "SELECT array_agg(geom::text ORDER BY id) FROM vertex")
    query = """SELECT array_agg(edge ORDER BY seq), ST_MakeLine(geom ORDER BY seq), sum(distance_m)
               FROM personal_route_steps(NULL::text, %s, %s) WHERE edge > 0"""
    while True:
        arcs, line, metres = town.execute(query, rng.choice(vertices, 2).tolist()).fetchone()
        if arcs and metres > 1500:
            return arcs, points(line)


@pytest.mark.parametrize(("every", "noise", "limit"), [(1, 5, 0.01), (15, 5, 0.02), (15, 12, 0.04), (60, 8, 0.15)])
def test_simulated_trips_are_recovered(town, every, noise, limit):
    rng, mismatch = np.random.default_rng(every), []
    metres = dict(town.execute("SELECT id, length_m FROM arc").fetchall())
    for seed in range(40):
        arcs, line = random_route(town, rng)
        fixes = noisy(drive(line, every=every, speed=8), noise, seed)
        [(status, found)] = town.execute("SELECT status, arcs FROM match_track(%s)", [wkt(fixes)])
        assert status == "matched" and not value(town, BANNED, found)
        # The ends are vertices, so noise may add a few metres of the next arc.
        wrong = (Counter(arcs) - Counter(found)) + (Counter(found[1:-1]) - Counter(arcs))
        mismatch.append(sum(map(metres.get, wrong.elements())) / sum(map(metres.get, arcs)))
    assert np.mean(mismatch) < limit


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.integers(2, 200), st.sampled_from([3, 40, 300, 2000]), st.booleans())
def test_any_wandering_gives_legal_routes_that_agree_with_their_lines(town, seed, count, stride, timed):
    rng = np.random.default_rng(seed)
    place = np.array([9.6, 56.8]) + np.cumsum(rng.normal(0, stride / 1e5, (count, 2)), axis=0)
    time = 1.7e9 + np.cumsum(rng.choice([0, 1, 15, 60, 900], count, p=[0.1, 0.2, 0.5, 0.18, 0.02]))
    query = "SELECT status, arcs, matched_share, length_m, ST_Length(geom::geography) FROM match_track(%s)"
    trips = town.execute(query, [wkt(np.column_stack([place, time]) if timed else place)]).fetchall()
    assert trips
    for status, arcs, share, length, drawn in trips:
        assert not value(town, BANNED, arcs)
        if status == "matched":
            assert share >= 0.899 and length >= 500 and length == pytest.approx(drawn, rel=0.01)


def test_a_very_long_trip_stays_whole(sandbox):
    [trip] = match(sandbox, noisy(drive("1b" + "cgfb" * 1500 + "c2", every=5, speed=10), 4))
    assert trip["via"] == "b" + "cgfb" * 1500 + "c"


def test_porto(db, conn, data):
    run(db, "import", "osm", data / "porto/porto.osm.pbf")
    result = run(db, "import", "trips", data / "porto/trips.csv.gz")
    assert value(conn, "SELECT count(DISTINCT track_id) FROM trip") == 6232
    assert (result["points"], result["skipped_rows"]) == (302_447, {})
    assert result["trips"] == value(conn, "SELECT count(*) FROM trip")
    failed = result["skipped"]["unmatched"] + result["skipped"]["off_map"]
    assert result["matched"] / (result["matched"] + failed) >= 0.93
    for (arcs,) in conn.execute("SELECT arcs FROM trip_route WHERE trip_id % 20 = 0").fetchall():
        assert not value(conn, BANNED, arcs)


@pytest.mark.parametrize("every", [1, 15])
def test_a_stretch_that_the_map_forbids_is_bridged_however_dense_the_fixes(db, conn, tmp_path, every):
    ways = BLOCKS["ways"] | {"bc": "oneway=-1"}
    import_osm(db, Drawn(**BLOCKS | {"ways": ways}).write(tmp_path / "map.osm"), "UTC")
    [trip] = match(conn, drive("eabcdh", every=every, speed=8))
    assert trip["via"].startswith("a") and trip["via"].endswith("d") and "bc" not in trip["via"]
    assert trip["status"] == "unmatched"
