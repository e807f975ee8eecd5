from prefdb.database import value
from prefdb.demo import tour
from prefdb.roads.importing import import_osm
from tests.conftest import run
from tests.drawn import Drawn


def test_two_drivers_get_different_routes_until_a_real_map_replaces_the_demo(new_database, tmp_path):
    with new_database() as db, db.connect() as conn:
        result = run(db, "demo", "-o", tmp_path / "demo.html")
        assert "personal" in (tmp_path / "demo.html").read_text()
        one, other = (value(conn, query) for query in result["queries"])
        assert one.startswith("LINESTRING") and other.startswith("LINESTRING") and one != other
        distance = {name: scores["jaccard_distance"] for name, scores in result["methods"].items()}
        assert distance["personal"] < 0.6 * distance["fastest"]
        assert value(conn, "SELECT is_demo FROM map")

        import_osm(db, Drawn("a--b", "ab").write(tmp_path / "map.osm"))
        for table in ("trip", "model", "terrain_area"):
            assert not value(conn, f"SELECT count(*) FROM {table}")
        beside = tour.place(db)
        with beside.connect() as other_conn:
            assert other_conn.info.dbname == tour.OWN_DATABASE
            assert not value(other_conn, "SELECT count(*) FROM map")
