import collections
import math

import pyogrio
import pytest

from prefdb.database import rows, value
from prefdb.demo.drivers import NAMES
from tests.conftest import run
from tests.drawn import Drawn
from tests.trips import gps

PLACES = ("road_usage", "road_preference", "map_disagreement", "preference_by_context")
FLEET_LEVEL = (*PLACES, "road_cost", "model_history", "training_curve", "scorecard", "cluster_profile")
FLEET_LEVEL += ("cluster_weight", "trips_by_month")
PERSONAL = ("driver_profile", "trip_detour")
PUBLISH_AGAIN = "SELECT publish_model(model_id) FROM _published"


def test_everything_public_has_a_comment(conn):
    query = """
        SELECT oid::regprocedure::text FROM pg_proc
        WHERE pronamespace = 'prefdb'::regnamespace AND NOT proname ^@ '_' AND obj_description(oid, 'pg_proc') IS NULL
        UNION ALL
        SELECT concat_ws('.', relname, attname)
        FROM pg_class, LATERAL (SELECT 0, NULL UNION ALL SELECT attnum, attname FROM pg_attribute
                                WHERE attrelid = pg_class.oid AND attnum > 0 AND NOT attisdropped) part (number, attname)
        WHERE relnamespace = 'prefdb'::regnamespace AND relkind IN ('r', 'p', 'v', 'm') AND NOT relname ^@ '_'
          AND relname <> 'alembic_version' AND col_description(oid, number) IS NULL"""
    assert conn.execute(query).fetchall() == []


def test_views_are_empty_in_an_empty_database(conn):
    for view in FLEET_LEVEL + PERSONAL:
        assert rows(conn, f"SELECT * FROM {view}") == []
    assert not value(conn, "SELECT road_tiles(0, 0, 0)")


def test_each_role_reads_its_views(fleet):
    fleet.execute("SET LOCAL ROLE prefdb_router")
    for view in FLEET_LEVEL:
        rows(fleet, f"SELECT * FROM {view} LIMIT 5")
    assert value(fleet, "SELECT road_tiles(11, 1078, 629)")
    assert not any(value(fleet, "SELECT has_table_privilege(%s, 'SELECT')", view) for view in PERSONAL)
    fleet.execute("SET LOCAL ROLE prefdb_analyst")
    assert all(rows(fleet, f"SELECT * FROM {view} LIMIT 5") for view in PERSONAL)


@pytest.mark.parametrize("drivers", ["'anna'", "NULL", "CASE WHEN id % 2 = 0 THEN 'anna' ELSE 'ben' END"])
def test_fleet_views_show_nothing_of_one_or_two_people(fleet, drivers):
    assert all(rows(fleet, f"SELECT * FROM {view}") for view in ("road_usage", "road_preference", PLACES[-1]))
    fleet.execute(f"UPDATE trip SET driver = {drivers}; {PUBLISH_AGAIN}")
    assert not any(rows(fleet, f"SELECT * FROM {view}") for view in PLACES)
    before = value(fleet, "SELECT road_tiles(11, 1078, 629)")
    fleet.execute("DELETE FROM arc_factor")
    assert value(fleet, "SELECT road_tiles(11, 1078, 629)") == before != b""


def test_road_usage_counts_trips_and_drivers(fleet):
    seen = collections.defaultdict(list)
    for driver, arcs in fleet.execute(
        "SELECT driver, arcs FROM trip JOIN trip_route ON id = trip_id WHERE status = 'matched'"
    ):
        for arc in arcs:
            seen[arc].append(driver)
    expected = {(arc, len(names), len(set(names))) for arc, names in seen.items() if len(set(names)) >= 3}
    assert len(expected) < len(seen)
    usage, snapshot = (
        f"SELECT arc_id, trips, drivers FROM {view} WHERE trips > 0" for view in ("road_usage", "road_cost")
    )
    assert set(fleet.execute(usage)) == set(fleet.execute(snapshot)) == expected
    fleet.execute("SELECT forget_driver('anna')")
    assert set(fleet.execute(usage)) == set(fleet.execute(snapshot)) != expected


def test_clusters_are_named_and_worded_from_their_weights(fleet):
    fleet.execute("""
        UPDATE preference SET weight = CASE WHEN feature = 'duration' THEN 2 WHEN feature = 'left_turn' AND cluster = 1 THEN 28
                                            WHEN feature = 'other_road' AND cluster = 2 THEN 0.5 ELSE 0 END""")
    names = [row["name"] for row in rows(fleet, "SELECT name FROM cluster_profile")]
    assert [name.split(",")[0] for name in names] == [
        "whole fleet",
        "avoids left turns",
        "avoids minor roads",
        "like the fleet",
    ]
    assert value(fleet, "SELECT in_words FROM cluster_profile WHERE cluster = 1") == "a left turn is worth 14 s"
    fleet_trips, *others = value(fleet, "SELECT array_agg(trips) FROM cluster_profile")
    assert fleet_trips == sum(others) == value(fleet, "SELECT trips FROM model_history WHERE area IS NULL")


def test_drivers_of_one_style_share_a_profile(fleet):
    profiles = {row["driver"]: row for row in rows(fleet, "SELECT * FROM driver_profile")}
    styles = [{profiles[name]["cluster"] for name in NAMES[style::3]} for style in range(3)]
    assert [len(style) for style in styles] == [1, 1, 1] and len(set.union(*styles)) == 3
    assert profiles["anna"]["motorway_share"] > profiles["ben"]["motorway_share"]
    assert all(0 < row["confidence"] < row["cluster_share"] for row in profiles.values())
    fleet.execute("UPDATE trip SET driver = 'new' WHERE id = (SELECT min(trip_id) FROM cluster_assignment)")
    [new] = rows(fleet, "SELECT * FROM driver_profile WHERE driver = 'new'")
    assert (new["cluster_share"], new["certainty"], round(new["confidence"], 3)) == (1, "low", 0.207)


def test_views_serve_a_model_with_no_clusters(fleet):
    fleet.execute("DELETE FROM preference WHERE cluster > 0; UPDATE cluster_assignment SET cluster = 0")
    [whole] = rows(fleet, "SELECT * FROM cluster_profile")
    assert (whole["name"], whole["share"], whole["drivers"]) == ("whole fleet", 1, len(NAMES))
    assert value(fleet, "SELECT array_agg(DISTINCT cluster_name) FROM driver_profile") == ["whole fleet"]
    assert value(fleet, "SELECT bool_and(share = 1 AND speed_kmh > 5) FROM preference_by_context")


def test_context_is_the_local_hour_and_the_recorded_weather(fleet):
    fleet.execute("""
        UPDATE trip SET started_at = '2024-04-02 06:30Z';
        INSERT INTO weather (time, until, weather) VALUES ('2024-04-02 06:00Z', '2024-04-02 07:00Z', 'fog')""")
    assert fleet.execute("SELECT DISTINCT hour, weather FROM preference_by_context").fetchall() == [(8, "fog")]


def test_trips_are_nearer_to_their_predictions_than_to_the_fastest_routes(fleet):
    query = """
        SELECT count(*) AS trips, avg(abs(over_predicted_m)) AS predicted, avg(abs(over_fastest_m)) AS fastest,
               bool_and(abs(ST_Length(fastest_geom::geography) / fastest_m - 1) < 0.01) AS drawn
        FROM trip_detour WHERE driver = 'ben'"""
    [found] = rows(fleet, query)
    assert found["trips"] == value(fleet, "SELECT trips FROM driver_profile WHERE driver = 'ben'")
    assert found["predicted"] < found["fastest"] / 2 and found["drawn"]


def test_a_road_that_the_map_lacks_and_a_private_one_are_found(fleet):
    assert not rows(fleet, "SELECT * FROM map_disagreement")
    [busy] = rows(
        fleet, "SELECT arc_id, ST_Centroid(geom) AS place FROM road_usage ORDER BY trips DESC, arc_id LIMIT 1"
    )
    fleet.execute("UPDATE arc SET restricted = true WHERE id = %s", [busy["arc_id"]])
    query = "SELECT kind, ST_DistanceSphere(geom, %s::geometry) < 150 FROM map_disagreement"
    assert fleet.execute(query, [busy["place"]]).fetchall() == [("restricted_road", True)]

    # From a road, out to the empty corner of the map's box.
    across = """
        SELECT add_trip(%s, ST_Segmentize(ST_MakeLine(ST_Point(9.6, 56.8, 4326), ST_PointN(ST_ExteriorRing(bounds), 1)), 0.0005),
                        '2024-05-01 10:00Z') FROM map"""
    for count, driver in enumerate(NAMES[:3], 1):
        fleet.execute(across, [driver])
        assert bool(rows(fleet, "SELECT * FROM map_disagreement WHERE kind = 'missing_road'")) == (count == 3)


def test_a_wrong_one_way_is_found(db, conn, tmp_path):
    street = Drawn("a-------b-------c-------d", {"ab": "", "cb": "oneway=yes", "cd": ""}, step_m=100)
    run(db, "import", "osm", street.write(tmp_path / "street.osm"))
    driven = dict.fromkeys(NAMES[:3], gps.drive([street["a"], street["d"]]))
    run(db, "import", "trips", gps.write(tmp_path / "trips.csv", **driven))
    found = rows(conn, "SELECT kind, drivers, lon FROM map_disagreement")
    assert {(place["kind"], place["drivers"]) for place in found} == {("no_way_through", 3)}
    assert all(street["b"][0] - 0.002 < place["lon"] < street["c"][0] + 0.002 for place in found)


@pytest.mark.parametrize("zoom", [9, 14])
def test_gdal_reads_a_tile(fleet, tmp_path, zoom):
    x = int((9.6 + 180) / 360 * 2**zoom)
    y = int((1 - math.asinh(math.tan(math.radians(56.8))) / math.pi) / 2 * 2**zoom)
    tile = tmp_path / f"{zoom}-{x}-{y}.pbf"
    tile.write_bytes(value(fleet, "SELECT road_tiles(%s, %s, %s)", zoom, x, y))
    roads = pyogrio.read_dataframe(tile, layer="roads")
    assert ("residential" in set(roads.road_class)) == (zoom == 14)
    expected = dict(fleet.execute("SELECT arc_id, multiplier FROM road_cost").fetchall())
    assert roads.multiplier.tolist() == pytest.approx([expected[arc] for arc in roads.arc_id])
    assert roads.multiplier.nunique() > 5
    assert roads.to_crs(4326).total_bounds == pytest.approx([9.6, 56.8] * 2, abs=0.06)
