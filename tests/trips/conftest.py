import pytest

from prefdb.roads.importing import import_osm
from tests.trips.gps import MAP


@pytest.fixture(scope="package")
def blocks(new_database, tmp_path_factory):
    """A database with MAP, to copy."""
    with new_database() as db:
        import_osm(db, MAP.write(tmp_path_factory.mktemp("blocks") / "map.osm"), "UTC")
        yield db


@pytest.fixture(scope="package")
def blocks_copy(blocks, new_database):
    with new_database(blocks) as db, db.connect() as conn:
        yield conn


@pytest.fixture
def sandbox(blocks_copy):
    with blocks_copy.transaction(force_rollback=True):
        yield blocks_copy
