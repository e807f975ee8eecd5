import gzip
import re

import pytest

from prefdb.database import value
from prefdb.demo.town import write_town
from prefdb.errors import PrefdbError
from prefdb.roads import graph
from prefdb.roads.load import load_roads
from prefdb.roads.osm import read_osm
from tests.conftest import run
from tests.drawn import Drawn

PICTURE = """
    a b c d
      e f
"""


def ids(things):
    return {name: thing["id"] for name, thing in things.items()}


def test_a_newer_map_keeps_the_ids_of_unchanged_roads_and_reuses_none(draw, sandbox):
    old = draw(PICTURE, "abc cd be", relations=[("no_straight_on", "be", "abc", "cd")])
    new = draw(PICTURE, {"cf": "", "be": "oneway=yes", "cb": "maxspeed=50", "ab": ""})
    for before, after in ((ids(old.arcs), ids(new.arcs)), (ids(old.turns), ids(new.turns))):
        assert {name for name in after if after[name] in before.values()} == before.keys() & after.keys()
        assert all(before[name] == after[name] for name in before.keys() & after.keys())
    assert (old.arcs["bc"]["source"], old.arcs["bc"]["target"]) == (new.arcs["bc"]["source"], new.arcs["bc"]["target"])
    assert new.arcs["bc"]["duration_s"] < old.arcs["bc"]["duration_s"]
    assert new.arcs["be"]["twin"] is None
    assert draw(PICTURE, "cd").arcs["cd"]["id"] > max(ids(new.arcs).values())
    assert value(sandbox, "SELECT count(*) FROM map") == 1


def test_readers_see_the_old_map_until_the_commit(db, conn, tmp_path):
    run(db, "import", "osm", Drawn(PICTURE, "abcd").write(tmp_path / "old.osm"))
    conn.execute("SET lock_timeout = '2s'")
    counts = "SELECT (SELECT count(*) FROM arc, map), count(*) FROM transition"
    with db.connect() as writer, writer.transaction():
        load_roads(writer, read_osm(Drawn(PICTURE, "ab bc").write(tmp_path / "new.osm")), "new")
        assert conn.execute(counts).fetchone() == (2, 2)
    assert conn.execute(counts).fetchone() == (4, 6)


def test_the_time_zone(db, tmp_path):
    path = Drawn(PICTURE, "abcd", origin=(-8.61, 41.15)).write(tmp_path / "map.osm")
    assert run(db, "import", "osm", path)["timezone"] == "Europe/Lisbon"
    assert run(db, "import", "osm", path, "--timezone", "asia/tokyo")["timezone"] == "Asia/Tokyo"
    with pytest.raises(PrefdbError, match="no time zone 'Mars'"):
        run(db, "import", "osm", path, "--timezone", "Mars")


def test_bad_files_change_nothing(db, conn, tmp_path):
    xml = Drawn(PICTURE, "abcd").write(tmp_path / "good.osm").read_bytes()
    run(db, "import", "osm", tmp_path / "good.osm")
    pbf = write_town(tmp_path / "town.osm.pbf").read_bytes()
    files = {
        "missing.osm": (None, "There is no file"),
        "empty.osm.pbf": (b"", "is empty"),
        "cut.osm.pbf": (pbf[:-200], "Cannot read"),
        "cut.osm": (xml[:-30], "Cannot read"),
        "cut.osm.gz": (gzip.compress(xml)[:-30], "Cannot read"),
        "page.osm.pbf": (b"<html>Not found</html>", "Cannot read"),
        "track.osm": (b"<gpx></gpx>", "Cannot read"),
        "trips.csv": (b"lon,lat\n1,2\n", "Cannot read"),
        "paths.osm": (xml.replace(b"residential", b"footway"), "no roads"),
        "no-nodes.osm": (re.sub(rb"<node.*?>", b"", xml), "no roads"),
    }
    for name, (content, message) in files.items():
        if content is not None:
            (tmp_path / name).write_bytes(content)
        with pytest.raises(PrefdbError, match=message):
            run(db, "import", "osm", tmp_path / name)
    assert conn.execute("SELECT map.source, count(*) FROM map, arc GROUP BY 1").fetchall() == [("good.osm", 2)]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("MAP.OSM", lambda xml: xml),
        ("map, v=2 (1).osm", lambda xml: xml),
        ("map.osm.gz", gzip.compress),
        ("editor.osm", lambda xml: re.sub(rb' (id|ref)="', rb' \1="-', xml)),
        ("overpass.xml", lambda xml: re.sub(rb"(<node.*?)(<way.*)(</osm>)", rb"\2\1\3", xml)),
        ("merged.osm", lambda xml: re.sub(rb"(<node.*)(</osm>)", rb"\1\1\2", xml)),
    ],
)
def test_files_as_people_save_them(tmp_path, name, change):
    clean = Drawn(PICTURE, "abcd be cf", nodes={"c": "barrier=block"}).write(tmp_path / "clean.osm")
    (tmp_path / name).write_bytes(change(clean.read_bytes()))
    expected, found = read_osm(clean), read_osm(tmp_path / name)
    assert found.segments.points.tolist() == expected.segments.points.tolist()
    assert (len(found.segment), found.vertex_columns["blocked"].sum()) == (10, 1)


def test_a_map_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(graph, "MAX_SEGMENTS", 4)
    with pytest.raises(PrefdbError, match="more than 4 road segments"):
        read_osm(Drawn(PICTURE, "abcd be cf").write(tmp_path / "map.osm"))
