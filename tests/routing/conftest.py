import contextlib

import numpy as np
import pytest

from prefdb import network
from prefdb.database import rows, value
from prefdb.demo.town import write_town
from prefdb.roads.importing import import_osm
from prefdb.roads.load import load_roads
from prefdb.roads.osm import read_osm
from tests.drawn import Drawn
from tests.routing.trained import publish_random_model

MEASURES = ("cost", "distance_m", "duration_s")


def assert_same(found, expected, measures=MEASURES):
    assert len(found) == len(expected) > 0
    found, expected = (
        np.array([[row[name] for name in measures] for row in side], float) for side in (found, expected)
    )
    np.testing.assert_allclose(found, expected, rtol=2e-5, atol=0.02)


class Sheet:
    """A drawn map to route on, between its letters and digits."""

    def __init__(self, conn, drawn):
        self.conn, self.drawn = conn, drawn

    def at(self, name):
        return f"'{self.drawn.point(name)}'::geometry"

    def call(self, ends, more=""):
        return f"(NULL, {self.at(ends[0])}, {self.at(ends[1])}{more and ', '}{more})"

    def summary(self, ends, more=""):
        return rows(self.conn, f"SELECT * FROM personal_route_summary{self.call(ends, more)}")[0]

    def route(self, ends, more=""):
        """The letters passed between the ends, and the metres; or the status. A matrix must agree."""
        summary = self.summary(ends, more)
        if "via" not in more:
            points = ", ".join(f"ARRAY[{self.at(end)}]" for end in ends)
            [cell] = rows(self.conn, f"SELECT * FROM personal_matrix(NULL, {points}{more and ', '}{more})")
            assert_same([cell], [summary])
        if summary["status"] != "ok":
            return summary["status"]
        drawn_m = value(self.conn, "SELECT ST_Length(%s::geography)", summary["geom"])
        assert drawn_m == pytest.approx(summary["distance_m"], rel=0.003, abs=0.02)
        letters = {place: name for name, place in self.drawn.places.items()}
        points = self.conn.execute("SELECT ST_X(geom), ST_Y(geom) FROM ST_DumpPoints(%s)", [summary["geom"]])
        passed = "".join(letters[round(lon, 7), round(lat, 7)] for lon, lat in points.fetchall()[1:-1])
        return passed, round(summary["distance_m"])


@pytest.fixture(scope="package")
def drawing_conn(new_database):
    with new_database() as db, db.connect() as conn:
        yield conn


@pytest.fixture
def draw(drawing_conn, tmp_path):
    def load(*args, **options):
        drawn = Drawn(*args, **options)
        load_roads(drawing_conn, read_osm(drawn.write(tmp_path / "map.osm")), "drawn", "UTC")
        network.after_map_import(drawing_conn)
        return Sheet(drawing_conn, drawn)

    with drawing_conn.transaction(force_rollback=True):
        yield load


@pytest.fixture(scope="package")
def town_db(new_database, tmp_path_factory):
    """The generated town, with a published model and a table `request`."""
    with new_database() as db:
        import_osm(db, write_town(tmp_path_factory.mktemp("town") / "town.osm.pbf"), "UTC")
        with db.connect() as conn:
            publish_random_model(conn)
            make_requests(conn, 120)
        yield db


@pytest.fixture(scope="module")
def town_conn(town_db, new_database):
    with new_database(town_db) as db, db.connect() as conn:
        yield conn


@pytest.fixture
def town(town_conn):
    with town_conn.transaction(force_rollback=True):
        yield town_conn


def make_requests(conn, count):
    """Between places part way along random arcs, by known and unknown drivers, at any time of day."""
    conn.execute("SELECT setseed(0.5)")
    conn.execute(f"""
        CREATE TABLE public.request AS
        WITH place AS (
            SELECT row_number() OVER () AS id, arc, point
            FROM (SELECT id AS arc, ST_LineInterpolatePoint(geom, 0.2 + 0.6 * random()) AS point FROM arc
                  WHERE NOT ferry AND length_m > 5 ORDER BY random() LIMIT {2 * count}) chosen)
        SELECT a.id, (a.id % 5)::text AS driver, a.point AS origin, b.point AS destination,
               timestamptz '2024-03-04 00:00Z' + random() * interval '1 day' AS depart_at
        FROM place a JOIN place b ON b.id = a.id + {count} ORDER BY a.id""")


@contextlib.contextmanager
def warnings(conn):
    """The text of each warning, with its hint."""
    heard = []

    def listen(notice):
        heard.append(f"{notice.message_primary} {notice.message_hint or ''}")

    conn.add_notice_handler(listen)
    try:
        yield heard
    finally:
        conn.remove_notice_handler(listen)
