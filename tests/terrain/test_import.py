import numpy as np
import pytest
import shapely
from rasterio import Affine

from prefdb.database import rows, value
from prefdb.errors import PrefdbError
from tests.conftest import run
from tests.terrain.drawn import FOREST, GRASS, UTM, write_raster


@pytest.mark.parametrize(
    ("classes", "elevation", "water"),
    [
        ("storm_lake/storml_evt.tif", "storm_lake/storml_elev.tif", [7292]),
        ("mt_hood/lf_fbfm40_220_mt_hood_utm.tif", "mt_hood/lf_elev_220_mt_hood_utm.tif", [98]),
        ("zion/nlcd.tif", "zion/srtm.tif", [1]),
        ("zion/nlcd2011.tif", None, [11]),
        ("rhode_island/nlcd.tif", None, [11]),
        (None, "pyrenees/N42E001.hgt.zip", []),
    ],
)
def test_real_rasters_import_as_they_are_and_route(db, conn, data, classes, elevation, water):
    files = [
        f"--{name}={data / 'terrain' / file}" for name, file in (("classes", classes), ("elevation", elevation)) if file
    ]
    result = run(db, "terrain", "import", "real", *files)
    assert [each["code"] for each in result["classes"] if each["cost"] is None] == water
    query = """SELECT r.* FROM terrain_area, ST_Project(ST_Centroid(extent)::geography, 1000, 0) north,
                               terrain_route_summary(name, ST_Centroid(extent), north::geometry) r WHERE name = 'real'"""
    (route,) = rows(conn, query)
    assert route["distance_m"] > 999
    assert (route["climb_m"] + route["descent_m"] > 0) == bool(elevation)


@pytest.mark.parametrize(
    ("codes", "legend", "names"),
    [
        ((11, 41), "nlcd", ["open water", "deciduous forest"]),
        ((80, 10), "worldcover", ["permanent water bodies", "tree cover"]),
        ((512, 311), "corine", ["water bodies", "broad-leaved forest"]),
    ],
)
def test_legends_are_recognized(draw, codes, legend, names):
    result = draw(np.array([codes, codes])).imported
    assert result["legend"] == legend
    assert {each["name"]: each["cost"] for each in result["classes"]} == dict(zip(names, (None, 2), strict=True))


def test_impassable_classes_by_code_or_name(draw):
    classes = np.array([[21, FOREST], [GRASS, 52]])
    result = draw(classes, options=["--impassable", "Developed, open space,42, 90"]).imported
    assert [each["code"] for each in result["classes"] if each["cost"] is None] == [21, FOREST]
    with pytest.raises(PrefdbError, match="no class 'lava'"):
        draw(classes, options=["--impassable", "lava"])


def test_voids_are_filled_but_not_the_ground_beyond_the_edge(conn, draw):
    heights = np.full((40, 40), 1000.0)
    heights[15:25, 15:20], heights[15:25, 20:25], heights[:, :3] = -32768, np.nan, -9999
    area = draw(heights=heights)
    assert (area.imported["voids_filled"], area.imported["cells_without_data"]) == (100, 120)
    route = area.route(conn, (3, 20), (38, 20))
    assert (route["cost"], route["climb_m"]) == pytest.approx((35 * 30, 0), abs=1)
    assert area.route(conn, (2, 20), (38, 20))["status"] == "origin_off_map"


def test_elevation_on_another_grid_and_in_feet(conn, draw, tmp_path):
    plain = draw(np.full((40, 40), GRASS))
    place = ("EPSG:4326", Affine(0.001, 0, 8.99, 0, -0.001, 46.96))
    lon, lat = place[1] @ np.meshgrid(np.arange(40) + 0.5, np.arange(40) + 0.5)
    feet = (1000 + 3 * plain.grid.cells_of(lon, lat)[0]) / 0.3048
    area = draw(
        np.full((40, 40), GRASS),
        options=["--elevation", write_raster(tmp_path / "ft.tif", feet, place), "--elevation-unit", "ft"],
    )
    assert (area.imported["width"], area.imported["cells_without_data"]) == (40, 0)
    assert area.route(conn, (5, 20), (35, 20))["climb_m"] == pytest.approx(90, abs=0.5)


def test_longitudes_that_run_to_360(conn, draw):
    area = draw(np.full((9, 9), GRASS), np.zeros((9, 9)), ("EPSG:4326", Affine(0.001, 0, 200, 0, -0.001, 60)))
    query = "SELECT status FROM terrain_route_summary(%s, ST_Point(-159.999, 59.999), ST_Point(-159.995, 59.995))"
    assert value(conn, query, area.name) == "ok"


def test_finer_elevation_cuts_each_cell_into_whole_ones(draw, tmp_path):
    fine = write_raster(tmp_path / "fine.tif", np.zeros((60, 60)), (UTM[0], UTM[1] @ Affine.scale(1 / 3)))
    assert draw(np.full((20, 20), GRASS), options=["--elevation", fine]).imported["width"] == 60


def test_openstreetmap_rivers_are_crossed_at_bridges(db, conn, draw, tmp_path):
    area = draw(np.full((40, 40), FOREST))
    ways = [
        ([(10, -5), (30, 45)], {"waterway": "river"}),
        ([(2, 35), (24, 35)], {"highway": "path"}),
        ([(24, 35), (28, 34)], {"highway": "path", "bridge": "yes"}),
        ([(12, 4), (16, 14.5)], {"highway": "path"}),  # along the bank
        ([(2, 2), (8, 2), (8, 8), (2, 2)], {"natural": "wetland"}),
    ]
    points = list(dict.fromkeys(point for line, _ in ways for point in line))
    text = [
        '<node id="{}" lon="{}" lat="{}"/>'.format(n + 1, *area.grid.lonlat_of(*point))
        for n, point in enumerate(points)
    ]
    for n, (line, tags) in enumerate(ways):
        parts = [f'<nd ref="{points.index(point) + 1}"/>' for point in line] + [
            f'<tag k="{k}" v="{v}"/>' for k, v in tags.items()
        ]
        text.append(f'<way id="{n + 1}">{"".join(parts)}</way>')
    (tmp_path / "map.osm").write_text(f'<osm version="0.6">{"".join(text)}</osm>')
    for rasters in (["--classes", tmp_path / "classes.tif"], []):
        result = area.run("import", "--osm", tmp_path / "map.osm", *rasters)
        assert {"path", "water", "wetland"} < {each["name"] for each in result["classes"]}
        assert area.route(conn, (5, 15), (25, 15))["line"].distance(shapely.Point(26, 34.5)) < 1


def test_bad_rasters_are_refused_and_the_area_is_kept(db, conn, draw, tmp_path):
    area = draw(np.full((20, 20), GRASS))
    (tmp_path / "text.tif").write_text("not a raster")
    far = write_raster(tmp_path / "far.tif", np.zeros((9, 9)), ("EPSG:32612", UTM[1]))
    cases = {
        "one or more of": [],
        "cannot be read as a raster": ["--classes", tmp_path / "text.tif"],
        "cannot be read as OpenStreetMap": ["--osm", tmp_path / "text.tif"],
        "place on the globe": ["--classes", write_raster(tmp_path / "lost.tif", np.ones((9, 9)), (None, UTM[1]))],
        "fractions": ["--classes", write_raster(tmp_path / "real.tif", np.full((9, 9), 0.5))],
        "400 classes": ["--classes", write_raster(tmp_path / "many.tif", np.arange(400.0).reshape(20, 20))],
        "does not overlap": ["--classes", tmp_path / "classes.tif", "--elevation", far],
        "Crop it": ["--classes", tmp_path / "classes.tif", "--cell-size", 0.01],
    }
    for message, arguments in cases.items():
        with pytest.raises(PrefdbError, match=message):
            area.run("import", *arguments)
    assert area.route(conn, (1, 1), (9, 9))["status"] == "ok"
    area.run("drop", "--yes")
    assert area.name not in [each["area"] for each in run(db, "terrain", "list")["areas"]]


def test_tracks_are_cleaned_cut_at_the_edge_and_stored_once(conn, draw):
    area = draw(np.full((40, 40), GRASS))
    path = area.write_tracks(
        [[(5, 5), (30, 5)], [(20, 20), (45, 20), (20, 30)], [(60, 60), (70, 70)], [(1, 1), (1.5, 1)]]
    )
    lines = path.read_text().split("\n")
    lines[9] = lines[9].rsplit(",", 1)[0] + ",47.5"  # one wild fix
    path.write_text("\n".join(lines))
    result = area.run("tracks", path)
    assert (result["stored"], result["skipped"]) == (2, {"off_map": 1, "too_short": 1})
    stored = rows(
        conn, "SELECT external_id, speed_kmh FROM terrain_track WHERE area_id = %s ORDER BY id", area.imported["id"]
    )
    assert stored == [{"external_id": name, "speed_kmh": pytest.approx(4, rel=0.01)} for name in "011"]
    assert area.run("tracks", path)["skipped"]["already_imported"] == 2
    draw(np.full((30, 30), FOREST))
    assert value(conn, "SELECT count(*) FROM terrain_track WHERE area_id = %s", area.imported["id"]) == 3
