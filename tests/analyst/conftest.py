"""One small trained database serves all these tests."""

import pytest

from prefdb.demo import drivers, terrain
from prefdb.demo.town import write_town
from prefdb.terrain import simulation, training
from tests.conftest import run

WEST, EAST = "ST_Point(9.575, 56.805)", "ST_Point(9.625, 56.792)"


@pytest.fixture(scope="package")
def fleet_db(new_database, tmp_path_factory):
    """The demo's town, drivers and off-road area, with a model of three clusters."""
    folder = tmp_path_factory.mktemp("fleet")
    with new_database() as db:
        run(db, "import", "osm", write_town(folder / "town.osm.pbf"))
        with db.connect() as conn:
            run(db, "import", "trips", drivers.write_trips(conn, folder / "trips.csv"))
        run(db, "train", "--clusters", 3, "--road-rounds", 12, "--no-safeguards")
        classes, elevation = simulation.generate_terrain(folder)
        run(db, "terrain", "import", terrain.AREA, "--classes", classes, "--elevation", elevation)
        training.supply(db, terrain.AREA, simulation.write_costs(folder, simulation.TRUE_COSTS))
        yield db


@pytest.fixture(scope="package")
def fleet_conn(fleet_db, new_database):
    with new_database(fleet_db) as db, db.connect() as conn:
        yield conn


@pytest.fixture
def fleet(fleet_conn):
    with fleet_conn.transaction(force_rollback=True):
        yield fleet_conn
