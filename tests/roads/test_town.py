from prefdb.database import value
from prefdb.demo.town import TOWN_SEGMENTS, write_town
from prefdb.roads.load import load_roads
from prefdb.roads.osm import read_osm


def test_the_town_has_every_feature_and_no_island(sandbox, tmp_path):
    summary = load_roads(sandbox, read_osm(write_town(tmp_path / "town.osm")), "town")
    assert (summary["arcs_on_islands"], summary["restrictions"], summary["ignored_restrictions"]) == (0, 3, {})
    assert value(sandbox, "SELECT count(*) FROM feature WHERE in_paper AND mean > 0") == 12
    assert value(sandbox, "SELECT bool_or(roundabout) AND EXISTS (SELECT FROM state) FROM arc")


def test_a_region_is_one_network_of_the_size_asked(sandbox, tmp_path):
    size = 3 * TOWN_SEGMENTS
    summary = load_roads(sandbox, read_osm(write_town(tmp_path / "region.osm.pbf", 5, size)), "region")
    assert 0.9 < summary["segments"] / size < 1.1
    components = "pgr_strongComponents('SELECT id, from_arc AS source, to_arc AS target, 1 AS cost FROM turn')"
    assert value(sandbox, f"SELECT count(DISTINCT component) FROM {components}") == 1


def test_the_seed_decides_the_town(tmp_path):
    first, again, other = (write_town(tmp_path / "town.osm", seed).read_bytes() for seed in (1, 1, 2))
    assert first == again != other
