import numpy as np
import psycopg
import pyproj
import pytest
import rasterio
import shapely
from rasterio import Affine

from prefdb.database import rows, value
from tests.terrain.drawn import FOREST, GRASS, SHRUB, UTM, WATER

STATUS = "SELECT status FROM terrain_route_summary(%s, {})"


def cells_of(mask):
    row, column = np.nonzero(mask)
    return shapely.union_all(shapely.box(column, row, column + 1, row + 1))


def edges_of(costs, heights):
    """The 16 moves from every cell, priced here from the manual's description."""
    south, east = np.gradient(heights, 30)
    for across, down in [(a, d) for a in range(-2, 3) for d in range(-2, 3) if np.gcd(a, d) == 1]:
        cells = np.hypot(across, down)
        grade = np.round(east, 2) * across / cells + np.round(south, 2) * down / cells
        rates = np.pad(costs * np.exp(3.5 * (np.abs(grade + 0.05) - 0.05)), 2, constant_values=np.inf)

        def at(x, y, rates=rates):
            return np.roll(rates, (-y, -x), (0, 1))[2:-2, 2:-2]

        total = sum(at(*np.floor(0.5 + np.array([across, down]) * share).astype(int)) for share in (0.1, 0.4, 0.6, 0.9))
        if abs(across * down) == 1:
            total = np.where(np.isinf(at(across, 0) + at(0, down)), np.inf, total)
        for source in np.flatnonzero(np.isfinite(total)).tolist():
            yield source, source + down * costs.shape[1] + across, total.flat[source] / 4 * 30 * cells


@pytest.mark.parametrize("seed", range(3))
def test_no_route_on_the_grid_is_cheaper(conn, draw, seed):
    rng = np.random.default_rng(seed)
    classes = rng.choice([GRASS, FOREST, 90, WATER], (30, 30), p=(0.3, 0.3, 0.15, 0.25))
    heights = 500 + rng.normal(0, 2 * seed, (30, 30)) + 2 * seed * np.arange(30)
    area = draw(classes, heights)
    costs = np.select([classes == GRASS, classes == FOREST, classes == 90], [1.4, 2, 8], np.inf)
    with conn.transaction(force_rollback=True):
        conn.execute("CREATE TEMP TABLE move (id serial, source int, target int, cost float8)")
        with conn.cursor().copy("COPY move (source, target, cost) FROM STDIN") as copy:
            for edge in edges_of(costs, heights):
                copy.write_row(edge)
        stretches = []
        for ends in rng.choice(np.flatnonzero(classes != WATER), (20, 2), replace=False).tolist():
            best = value(conn, "SELECT agg_cost FROM pgr_dijkstraCost('TABLE move', %s::int8, %s::int8)", *ends)
            route = area.route(conn, *(divmod(end, 30)[::-1] for end in ends))
            assert route["status"] == ("ok" if best else "no_route")
            if best:
                assert not route["line"].intersects(cells_of(classes == WATER))
                stretches.append(route["cost"] / best)
    # Slopes are rounded to a percent, and straightening only gains.
    assert 0.85 < min(stretches) <= max(stretches) < (1.005 if seed else 1.0005)


@pytest.mark.parametrize(
    "place",
    [
        UTM,
        ("EPSG:4326", Affine(0.001, 0, 10, 0, -0.001, 65)),
        ("EPSG:3857", Affine(60, 0, 1e6, 0, -60, 8e6)),
        ("EPSG:2263", Affine(100, 0, 1e6, 0, -100, 2e5)),  # feet
        ("+proj=sinu +R=6371007.181", Affine(30, 0, 6e6, 0, -30, 5e6)),  # sheared, and unknown to PostGIS
        ("EPSG:32632", UTM[1] @ Affine.rotation(30)),
        ("EPSG:32660", Affine(30, 0, 704_000, 0, -30, 5_767_000)),  # across the antimeridian
    ],
)
def test_even_ground_gives_the_straight_line_in_true_metres(conn, draw, place):
    area, rng = draw(np.full((150, 150), GRASS), place=place), np.random.default_rng(0)
    for origin, destination in rng.uniform(0, 149, (10, 2, 2)):
        ends = (area.grid.lonlat_of(*end + 0.5) for end in (origin, destination))
        metres = pyproj.Geod(ellps="WGS84").inv(*np.ravel(list(ends)))[2]
        route = area.route(conn, origin, destination)
        assert route["distance_m"] == pytest.approx(metres, rel=0.002)
        assert route["cost"] == pytest.approx(1.4 * metres, rel=0.004)


def test_a_diagonal_wall_one_cell_thick_holds(conn, draw):
    classes = np.where(np.eye(40), WATER, GRASS)
    assert draw(classes).route(conn, (30, 5), (5, 30))["status"] == "no_route"
    classes[38, 38] = GRASS
    route = draw(classes).route(conn, (30, 5), (5, 30))
    assert route["line"].intersects(shapely.box(38, 38, 39, 39))
    assert not route["line"].intersects(cells_of(classes == WATER))


def test_uphill_differs_from_downhill(conn, draw):
    area = draw(heights=np.tile(1000 + 3.0 * np.arange(60), (20, 1)))
    up, down = area.route(conn, (5, 10), (55, 10)), area.route(conn, (55, 10), (5, 10))
    assert (up["climb_m"], up["descent_m"], down["descent_m"]) == pytest.approx((150, 0, 150), abs=0.01)
    assert (up["cost"], down["cost"]) == pytest.approx((1500 * np.exp(0.35), 1500), rel=0.002)
    assert up["duration_s"] == pytest.approx(up["cost"] / 5 * 3.6)


def test_via_points_and_areas_to_avoid(conn, draw):
    area = draw(np.full((50, 50), GRASS))
    route = area.route(conn, (5, 25), (45, 25), via=[(15, 5), (35, 45)])
    assert (
        route["line"].hausdorff_distance(shapely.LineString(np.add([(5, 25), (15, 5), (35, 45), (45, 25)], 0.5))) < 0.01
    )
    ring = shapely.box(-500, 10.2, 30.3, 500).difference(shapely.box(-600, 20, 10, 30))
    for avoid in (
        shapely.Point(25, 25).buffer(8),
        shapely.LineString([(20.2, 3.1), (31.7, 47.4)]),
        shapely.Point(25.5, 25.5),
    ):
        route = area.route(conn, (5, 25), (45, 25), avoid=avoid)
        assert 0 < route["line"].distance(avoid) < 1.5
    assert area.route(conn, (5, 25), (45, 25), avoid=ring)["status"] == "no_route"
    assert area.route(conn, (5, 25), (45, 25), avoid=shapely.box(900, 900, 910, 910))["distance_m"] == pytest.approx(
        1200, abs=1
    )


def test_statuses_name_the_stop_at_fault(conn, draw):
    classes = np.full((20, 20), GRASS)
    classes[5, 5], classes[9, 9] = WATER, 0
    area, good = draw(classes), (1, 1)
    for bad, fault in (((5, 5), "blocked"), ((9, 9), "off_map"), ((20, 3), "off_map"), ((-90_000, 3), "off_map")):
        assert area.route(conn, bad, good)["status"] == f"origin_{fault}"
        assert area.route(conn, good, bad)["status"] == f"destination_{fault}"
        assert area.route(conn, good, good, via=[bad])["status"] == f"via_{fault}"
    assert area.route(conn, good, (15, 15), avoid=shapely.box(14, 14, 17, 17))["status"] == "destination_blocked"
    assert area.route(conn, good, good)["distance_m"] == 0
    warnings = []
    with area.db.connect() as other:
        other.add_notice_handler(lambda notice: warnings.append(notice.message_primary))
        assert area.rows(other, "terrain_route", (5, 5), good) == [{"terrain_route": None}]
    assert "the origin is on impassable" in warnings[0]


def test_bad_arguments_give_a_status(conn, draw):
    area = draw(np.full((20, 20), GRASS))
    point = f"'{area.shape(shapely.Point(3, 3))}'::geometry"
    points = ["NULL", "'POINT EMPTY'", "'LINESTRING(0 0, 1 1)'", "ST_Point('NaN', 1)", "ST_Point(1, 'Infinity')",
              "ST_Point(9, 200)", "ST_Point(1, 2, 987654)"]  # fmt: skip
    others = ["'NaN'", "precipitation_mm => -1", "speed_kmh => 0", "speed_kmh => 'Infinity'", "via => '{NULL}'",
              f"via => array_fill({point}, '{{5000}}')", f"via => array_fill({point}, '{{2,2}}')",
              "avoid => ST_MakeLine(ST_Point(9, 47), ST_Point('NaN', 1))", "avoid => ST_Point(1, 2, 987654)"]  # fmt: skip
    for arguments in [f"{bad}, {point}" for bad in points] + [f"{point}, {point}, {bad}" for bad in others]:
        assert value(conn, STATUS.format(arguments), area.name) == "invalid_input", arguments
    fine = ["avoid => 'POLYGON EMPTY'", "via => '{}'", "avoid => 'POLYGON((0 0, 1 1, 1 0, 0 1, 0 0))'", "1e5, 1e5, 1e5",
            "avoid => 'GEOMETRYCOLLECTION(POINT EMPTY, CIRCULARSTRING(0 0, 1 1, 2 0))'", "avoid => 'LINESTRING(-1e8 0, 1e8 0)'"]  # fmt: skip
    for arguments in fine:
        assert (
            value(
                conn, STATUS.format(f"ST_Transform(ST_SetSRID({point}, 4326), 3857), {point}, {arguments}"), area.name
            )
            == "ok"
        )
    with pytest.raises(psycopg.errors.UndefinedObject, match="no terrain area"):
        conn.execute(STATUS.format(f"{point}, {point}"), ["'; --"])


def test_edits_show_at_once_and_rollbacks_leave_nothing(conn, draw):
    area = draw(np.full((20, 20), GRASS))
    edits = ["UPDATE terrain_class SET cost = NULL WHERE area_id = %s",
             "UPDATE terrain_tile SET classes = ST_SetValue(classes, 2, 2, NULL) WHERE area_id = %s"]  # fmt: skip
    for edit, status in zip(edits, ("origin_blocked", "origin_off_map"), strict=True):
        with conn.transaction(force_rollback=True):
            conn.execute(edit, [area.imported["id"]])
            assert area.route(conn, (1, 1), (9, 9))["status"] == status
        with conn.transaction():
            conn.execute("SET TRANSACTION READ ONLY")
            assert area.route(conn, (1, 1), (9, 9), avoid=shapely.Point(5, 5))["status"] == "ok"


def test_emptying_a_table_is_seen(conn, draw):
    area = draw(np.full((9, 9), GRASS))
    with conn.transaction(force_rollback=True):
        conn.execute("TRUNCATE terrain_tile")
        assert area.route(conn, (1, 1), (5, 5))["status"] == "origin_off_map"


def test_a_cancelled_search_leaves_the_next_one_right(conn, draw):
    area = draw(np.random.default_rng(0).choice([GRASS, SHRUB, 90], (700, 700)))
    before = area.route(conn, (0, 0), (699, 699))
    with pytest.raises(psycopg.errors.QueryCanceled), conn.transaction():
        conn.execute("SET LOCAL statement_timeout = 100")
        area.route(conn, (0, 0), (699, 699), via=[(699, 699), (0, 0)] * 100)
    assert area.route(conn, (0, 0), (699, 699)) == before


def test_the_explanation_adds_up_to_the_route(conn, draw):
    rng = np.random.default_rng(1)
    area = draw(rng.choice([GRASS, FOREST], (40, 40)), rng.normal(500, 5, (40, 40)))
    route, parts = (area.route(conn, (1, 1), (38, 30)), area.rows(conn, "explain_terrain_route", (1, 1), (38, 30)))
    assert {part["class"] for part in parts} == {"grassland/herbaceous", "evergreen forest"}
    assert {"uphill", "level", "downhill"} <= {part["slope"] for part in parts}
    for column in ("cost", "distance_m", "climb_m"):
        assert sum(part[column] for part in parts) == pytest.approx(route[column], rel=1e-4)


def test_alternatives_go_round_different_sides(conn, draw):
    classes = np.full((60, 60), GRASS)
    classes[20:42, 20:40] = WATER
    area = draw(classes)
    routes = area.rows(conn, "terrain_route_alternatives", (2, 30), (57, 30), k=3)
    assert routes[0]["cost"] == area.route(conn, (2, 30), (57, 30))["cost"]
    assert routes[0]["line"].centroid.y < 30 < routes[1]["line"].centroid.y
    assert routes[1]["cost"] <= routes[-1]["cost"] <= 1.5 * routes[0]["cost"]
    assert area.rows(conn, "terrain_route_alternatives", (2, 30), (57, 30), k=0)[0]["status"] == "invalid_input"


def test_tradeoffs_run_from_the_shortest_to_the_flattest(conn, draw):
    y, x = np.mgrid[-30:30, -30:30]
    area = draw(np.where(np.abs(y) > 6, SHRUB, GRASS), 500 + 90 * np.exp(-(x**2 + y**2) / 150))
    routes = area.rows(conn, "terrain_route_tradeoffs", (2, 30), (57, 30))
    scores = np.array([[route[name] for name in ("cost", "distance_m", "climb_m")] for route in routes])
    assert scores[0, 0] == scores[:, 0].min() == area.route(conn, (2, 30), (57, 30))["cost"]
    assert scores[:, 1].min() == pytest.approx(1650, rel=0.006)
    assert scores[:, 2].min() < 15
    assert not (scores[:, None] < scores).all(axis=2).any()


def test_the_cost_surface_as_a_raster_and_a_geotiff(conn, draw, tmp_path):
    classes = np.full((20, 30), GRASS)
    classes[3, 4], classes[5, 6] = WATER, FOREST
    area = draw(classes, np.tile(3.0 * np.arange(30), (20, 1)))
    query = "SELECT ST_Value(r, ST_Transform(ST_SetSRID(%s::geometry, 4326), ST_SRID(r))), ST_Width(r) FROM terrain_cost_surface(%s, {}) r"
    forest = area.shape(shapely.Point(6.5, 5.5))
    assert rows(conn, query.format("heading => 90"), forest, area.name) == [
        {"st_value": pytest.approx(2 * np.exp(0.35)), "st_width": 30}
    ]
    assert rows(conn, query.format("bounds => %s"), forest, area.name, forest) == [
        {"st_value": pytest.approx(2), "st_width": 1}
    ]
    area.run("surface", "-o", tmp_path / "cost.tif")
    with rasterio.open(tmp_path / "cost.tif") as raster:
        costs = raster.read(1, masked=True)
        assert (raster.crs.to_epsg(), raster.transform) == (32632, UTM[1])
    assert np.array_equal(costs.mask, classes == WATER)
    assert (costs[5, 6], costs[0, 0]) == pytest.approx((2, 1.4))
