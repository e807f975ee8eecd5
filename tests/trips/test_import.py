"""`prefdb import trips`: what is stored, and what a second import or a newer map does."""

import gzip
import json

import numpy as np
import pytest

from prefdb.database import value
from prefdb.errors import PrefdbError
from prefdb.trips import importing, overlaps
from tests.conftest import run
from tests.drawn import Drawn
from tests.trips.gps import BLOCKS, START, chain, drive, noisy, stand, vertices, write

DAY = noisy(
    chain(
        drive("1bc2"), stand("2", 600), drive("2cgfe"), stand("e", 600), drive("efbc3"), stand("3", 600),
        drive("3ghdc"),
    ),
    3,
)  # fmt: skip
TRIPS = f"""SELECT driver, started_at, duration_s, first_fix, last_fix, status, {vertices()}
            FROM trip LEFT JOIN trip_route ON trip_id = id ORDER BY 1, 2"""


@pytest.fixture(scope="module")
def module_db(blocks, new_database):
    with new_database(blocks) as db:
        yield db


@pytest.fixture
def db(module_db):
    with module_db.connect() as conn:
        conn.execute("DELETE FROM track")
    return module_db


@pytest.fixture
def load(db, tmp_path):
    return lambda **drivers: run(db, "import", "trips", write(tmp_path / "trips.csv", **drivers))


def test_the_same_file_twice_adds_nothing_and_the_fixes_are_kept(load, conn):
    first, again = load(anna=DAY, bo=drive("1b")), load(anna=DAY, bo=drive("1b"))
    assert (first["trips"], first["matched"], first["skipped"]) == (5, 4, {"too_short": 1})
    assert (again["trips"], again["matched"], again["skipped"]) == (5, 0, {"already_imported": 5})
    assert value(conn, "SELECT count(*) FROM fix") == first["points"] == len(DAY) + len(drive("1b"))
    query = "SELECT ST_X(geom), ST_Y(geom), date_part('epoch', time) FROM fix WHERE driver = 'anna' ORDER BY position"
    assert np.abs(conn.execute(query).fetchall() - DAY).max() < 1e-7


@pytest.mark.parametrize(
    "exports", [[(200, None), (0, 400)], [(190, 400), (0, None)], [(0, 200), (380, None), (150, 420)]]
)
def test_overlapping_exports_give_the_trips_of_one_whole_file(load, db, conn, exports, tmp_path):
    load(anna=DAY)
    expected = conn.execute(TRIPS).fetchall()
    conn.execute("DELETE FROM track")
    for start, end in [*exports, exports[-1]]:
        result = load(anna=DAY[start:end])
    assert conn.execute(TRIPS).fetchall() == expected
    assert result["skipped"] == {"already_imported": result["trips"]}
    assert value(conn, "SELECT count(*) FROM fix") == len(DAY)
    conn.execute("DELETE FROM track")
    files = [write(tmp_path / f"{start}.csv", anna=DAY[start:end]) for start, end in exports]
    assert run(db, "import", "trips", *files)["matched"] == 4
    assert conn.execute(TRIPS).fetchall() == expected


def test_a_growing_track_keeps_its_trips_ids(load, conn):
    load(anna=DAY[:200])
    ids = value(conn, "SELECT array_agg(id ORDER BY id) FROM trip")
    assert load(anna=DAY[100:])["matched"] == 2
    assert value(conn, "SELECT array_agg(id ORDER BY part) FROM trip")[:2] == ids


def test_a_track_too_long_to_join_still_stores_no_fix_twice(load, conn, monkeypatch):
    monkeypatch.setattr(overlaps, "MAX_JOINED_FIXES", 400)
    for part in (DAY[:300], DAY[100:], DAY[100:], DAY[200:]):
        load(anna=part)
    assert value(conn, "SELECT count(*) FROM fix") == len(DAY)
    assert value(conn, "SELECT count(*) FROM trip WHERE status = 'matched'") == 4


def test_other_vehicles_at_the_same_time_are_not_joined(load, conn):
    for drivers in ({"anna": DAY}, {"bo": DAY}, {"anna": drive("1bfgh")}):
        load(**drivers)
    assert value(conn, "SELECT count(*) FROM trip WHERE status = 'matched'") == 9


def test_every_row_of_a_polyline_file_is_a_trip(db, conn, tmp_path):
    lines = [[], drive("1bc2", every=15)[:, :2].tolist(), [[10, 50]], []]
    text = "".join(f'{n},{START},"{json.dumps(line)}"\n' for n, line in enumerate(lines))
    (tmp_path / "trips.csv").write_text("trip_id,timestamp,polyline\n" + text)
    result = run(db, "import", "trips", tmp_path / "trips.csv")
    assert (result["trips"], result["skipped"], result["skipped_rows"]) == (4, {"too_few_fixes": 3}, {})
    assert value(conn, "SELECT external_id FROM trip WHERE status = 'matched'") == "1"


@pytest.mark.parametrize(
    "content",
    [None, b"", b"a,b\n1,2\n", b"<gpx><trk><trkseg><trkpt", gzip.compress(b"lon,lat\n10,50\n" * 99, mtime=0)[:-9]],
)
def test_a_bad_file_leaves_the_database_as_it_was(db, conn, tmp_path, content):
    if content is not None:
        (tmp_path / "bad").write_bytes(content)
    with pytest.raises(PrefdbError, match="bad"):
        run(db, "import", "trips", write(tmp_path / "good.csv", anna=DAY), tmp_path / "bad")
    assert value(conn, "SELECT count(*) FROM track") == 0


def test_a_dry_run_stores_nothing(db, conn, tmp_path):
    assert run(db, "import", "trips", "--dry-run", write(tmp_path / "a.csv", anna=DAY))["points"] == len(DAY)
    assert value(conn, "SELECT count(*) FROM track") == 0


def test_an_interrupted_match_is_finished_by_the_next_run(load, conn, monkeypatch):
    def interrupt(*_):
        raise PrefdbError("interrupted")

    with monkeypatch.context() as patch, pytest.raises(PrefdbError):
        patch.setattr(importing, "match_pending", interrupt)
        load(anna=DAY, bo=DAY)
    conn.execute("SELECT _match_tracks(ARRAY[min(id)]) FROM track")
    result = load(anna=DAY, bo=DAY)
    assert (result["matched"], result["skipped"]) == (4, {"already_imported": 4})
    assert value(conn, "SELECT count(*) FROM pending_track") == 0


def test_a_newer_map_matches_trips_again_under_their_ids(blocks, new_database, tmp_path):
    state = "SELECT id, status, arcs FROM trip LEFT JOIN trip_route ON trip_id = id ORDER BY id"
    smaller = Drawn(**BLOCKS | {"ways": {way: "" for way in BLOCKS["ways"] if way != "dh"}})
    with new_database(blocks) as db, db.connect() as conn:
        run(db, "import", "trips", write(tmp_path / "trips.csv", anna=DAY))
        before = conn.execute(state).fetchall()
        result = run(db, "import", "osm", smaller.write(tmp_path / "map.osm"))
        after = conn.execute(state).fetchall()
    assert result["trips_matched_again"] == {"matched": 3, "off_map": 1}
    assert after[:3] == before[:3] and after[3][:2] == (before[3][0], "off_map")


def test_already_matched_routes(blocks, new_database, tmp_path):
    routes = {"matched": "cd_bc_bf", "too_short": "gi", "unmatched": "ab_gh", "off_map": "ab_zz"}
    text = "".join(f"{status},{START},{edges}\n" for status, edges in routes.items())
    (tmp_path / "routes.csv").write_text("trip_id,time,edges\n" + text)
    with new_database(blocks) as db, db.connect() as conn:
        conn.execute("UPDATE arc SET external_id = name")
        assert run(db, "import", "trips", tmp_path / "routes.csv")["matched"] == 1
        assert value(conn, "SELECT bool_and(status = external_id AND started_at IS NOT NULL) FROM trip")
        query = (
            f"SELECT {vertices()}, round(length_m) FROM trip JOIN trip_route ON trip_id = id WHERE status = 'matched'"
        )
        assert conn.execute(query).fetchall() == [("cb", 1300)]


def test_two_spellings_of_an_accent_are_one_driver(load, conn):
    assert load(**{"zo\u00e9": DAY[:30], "zoe\u0301": DAY[30:]})["trips"] == 4
    assert value(conn, "SELECT count(*) FROM track") == 1
