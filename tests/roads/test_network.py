import csv

import numpy as np
import pyogrio.raw
import pyproj
import pytest
import shapely

from prefdb.database import rows, value
from prefdb.errors import PrefdbError
from prefdb.readers.options import ReadOptions
from prefdb.roads.edges import read_network
from prefdb.roads.load import load_roads
from tests.conftest import run
from tests.drawn import Drawn

PLACES = Drawn("a---b---c\n\n    d   e", {}).places
LETTER = {place: name for name, place in PLACES.items()}
ARCS = """SELECT *, ST_X(ST_StartPoint(geom)) AS x0, ST_Y(ST_StartPoint(geom)) AS y0,
                 ST_X(ST_EndPoint(geom)) AS x1, ST_Y(ST_EndPoint(geom)) AS y1 FROM arc"""


def wkt(letters):
    return shapely.LineString([PLACES[letter] for letter in letters]).wkt


def arcs_of(conn):
    found = rows(conn, ARCS)
    arcs = {"".join(LETTER[round(a[f"x{i}"], 7), round(a[f"y{i}"], 7)] for i in "01"): a for a in found}
    assert len(arcs) == len(found)
    assert all(arc["twin"] == arcs.get(ends[::-1], {}).get("id") for ends, arc in arcs.items())
    return arcs


@pytest.fixture
def load(sandbox, tmp_path):
    def write(name, table):
        with (tmp_path / name).open("w") as file:
            csv.writer(file).writerows(table)
        return str(tmp_path / name)

    def load(edges, nodes=None, **options):
        source = edges if isinstance(edges, str) else write("edges.csv", edges)
        roads = read_network("", source, nodes and write("nodes.csv", nodes), ReadOptions(**options))
        load_roads(sandbox, roads, "edges", "UTC")
        return arcs_of(sandbox)

    return load


def test_lines_meet_where_they_share_a_point_and_are_two_way(load):
    arcs = load([["id", "wkt", "Name", "highway"], [7, wkt("abbc"), "High St", "Primary"], [8, wkt("bd"), "", ""]])
    assert arcs.keys() == {"ab", "ba", "bc", "cb", "bd", "db"}
    assert [arcs["cb"][key] for key in ("external_id", "name", "road_class", "forward")] == [
        "7",
        "High St",
        "primary",
        False,
    ]
    assert arcs["ab"]["length_m"] == pytest.approx(100, abs=0.02)


@pytest.mark.parametrize(
    "words", [("yes", "no", "-1"), ("True", "False", "reversed"), ("F", "B", "T"), ("FT", "", "TF")]
)
def test_oneway_spellings(load, words):
    edges = [["geom", "ONE_WAY"], *zip(map(wkt, ["ab", "bc", "bd"]), words, strict=True)]
    assert load(edges).keys() == {"ab", "bc", "cb", "db"}


@pytest.mark.parametrize("oneway", [[], ["oneway", 0, 0, 1]])
def test_opposite_rows_are_twins(load, oneway):
    edges = [["id", "geom"], [1, wkt("abc")], [2, wkt("cba")], [3, wkt("ce")]]
    arcs = load([[*row, *oneway[at : at + 1]] for at, row in enumerate(edges)])
    assert {ends: (arc["external_id"], arc["forward"]) for ends, arc in arcs.items()} == {
        "ac": ("1", True), "ca": ("2", True), "ce": ("3", True),
    }  # fmt: skip


def test_edges_with_a_nodes_file(load):
    nodes = [["id", "lat", "lon"], *([name, lat, lon] for name, (lon, lat) in PLACES.items())]
    edges = [["from", "to", "length", "speed_mph"], ["a", "b", 120, 30], ["b", "c", "", ""], ["b", "z", 5, 5]]
    arcs = load(edges, nodes)
    assert arcs.keys() == {"ab", "ba", "bc", "cb"}
    assert (arcs["ba"]["length_m"], arcs["ba"]["duration_s"]) == pytest.approx((120, 120 / 13.4112))
    assert arcs["bc"]["length_m"] == pytest.approx(100, abs=0.02)


def test_a_line_drawn_from_target_to_source_is_turned_round(load):
    edges = [["source", "target", "cost", "geom"], [1, 2, 1, wkt("ab")], [2, 3, 1, wkt("cb")], [2, 4, 1, wkt("bd")]]
    assert load(edges).keys() == {"ab", "bc", "bd"}


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson"])
def test_a_layer_in_another_system(load, tmp_path, suffix):
    to_utm = pyproj.Transformer.from_crs(4326, 25832, always_xy=True).transform
    lines = [shapely.from_wkt(wkt("abc")), shapely.MultiLineString([shapely.from_wkt(wkt(n)) for n in ("bd", "ce")])]
    shapes = shapely.to_wkb(shapely.transform(lines, to_utm, interleaved=False))
    path = str(tmp_path / f"roads.{suffix}")
    pyogrio.raw.write(
        path,
        shapes,
        [np.array([0, 1])],
        ["oneway"],
        crs="EPSG:25832",
        geometry_type="MultiLineString",
        promote_to_multi=True,
    )
    assert load(path).keys() == {"ab", "ba", "bc", "cb", "bd", "ce"}


@pytest.mark.parametrize("source", ["public.ways", "SELECT * FROM public.ways;"])
def test_a_pgrouting_table(db, conn, source):
    conn.execute(
        "CREATE TABLE public.ways (gid int, source int, target int, cost real, reverse_cost real, cost_s real, the_geom geometry)"
    )
    for gid, (ends, cost, back) in enumerate([("ab", 1, 1), ("bc", 1, -1), ("bd", -1, 1), ("ce", -1, -1)]):
        conn.execute(
            "INSERT INTO public.ways VALUES (%s, %s, %s, %s, %s, 9, ST_Transform(ST_GeomFromText(%s, 4326), 3857))",
            [gid, *map(ord, ends), cost, back, wkt(ends)],
        )
    summary = run(db, "import", "network", source)
    assert (summary["timezone"], summary["skipped"]) == ("Europe/Berlin", {"closed in both directions": 1})
    assert {ends: arc["duration_s"] for ends, arc in arcs_of(conn).items()} == dict.fromkeys(
        ["ab", "ba", "bc", "db"], 9
    )


@pytest.mark.parametrize(
    ("edges", "nodes", "message"),
    [
        ([["source", "target"], [1, 2]], None, "--nodes"),
        ([["colour", "size"], ["red", 2]], None, "no column for"),
        ([["geom", "oneway"], [wkt("ab"), "sometimes"]], None, "'sometimes' is not yes, no or -1"),
        ([["geom", "id"], ["POINT (10 50)", 1]], None, "not a line"),
        ([["geom", "id"], ["LINESTRING (500000 5500000, 500100 5500000)", 1]], None, "--crs"),
        ([["u", "v"], [1, 2]], [["id", "x", "y"], [1, 10, 50]], "a node is not in"),
        ([["u", "v"], [1, 2]], [["id", "x", "y"], [1, 10, 50], [1, 11, 50]], "two places"),
        ([["u", "v", "length"], [1, 2, 0.7]], [["id", "x", "y"], [1, 10, 50], [2, 10.01, 50]], "metres"),
    ],
)
def test_bad_edges(load, edges, nodes, message):
    with pytest.raises(PrefdbError, match=message):
        load(edges, nodes)


def test_missing_sources(db):
    for source in ("roads.csv", "no/such folder/roads.gpkg", "ways"):
        with pytest.raises(PrefdbError, match="no file or table"):
            run(db, "import", "network", source)


def test_shanghai_has_one_arc_for_each_row(db, conn, data):
    folder = data / "shanghai"
    run(db, "import", "network", folder / "edge.txt", "--nodes", folder / "node.txt")
    with (folder / "edge.txt").open(encoding="utf-8") as file:
        edges = list(csv.DictReader(file))
    arcs = """SELECT arc.external_id, s.external_id, t.external_id, length_m, twin IS NULL
              FROM arc JOIN vertex s ON s.id = source JOIN vertex t ON t.id = target"""
    expected = [(e["n_id"], e["u"], e["v"], float(e["length"]), e["oneway"] == "1") for e in edges]
    assert sorted(conn.execute(arcs)) == sorted(expected)
    assert value(conn, "SELECT timezone FROM map") == "Asia/Shanghai"
