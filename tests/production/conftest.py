import contextlib
import itertools
import socket
import time
from pathlib import Path

import pytest

from prefdb.database import Database
from prefdb.server.home import SUPERUSER
from tests.conftest import run
from tests.production import fleet

CHECKOUT = Path(__file__).parents[2]
_numbers = itertools.count()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition):
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def login(db, member_of=None):
    """The same database through a new login."""
    name = f"login_{next(_numbers)}"
    with db.connect() as conn:
        conn.execute(f"CREATE ROLE {name} LOGIN {f'IN ROLE prefdb_{member_of}' if member_of else ''}")
    return Database(db.url.replace(f"//{SUPERUSER}@", f"//{name}@"), db.home)


@pytest.fixture(scope="package")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    fleet.GRID.write(folder / "grid.osm")
    fleet.grid(step_m=301).write(folder / "newer.osm")
    fleet.write_trips(folder / "trips.csv")
    fleet.write_trips(folder / "later.csv", first_day=100)
    return folder


@pytest.fixture(scope="package")
def trained(new_database, files):
    """Loaded and trained by a login that is no superuser."""
    with new_database() as db:
        loader = login(db, "loader")
        run(loader, "import", "osm", files / "grid.osm", "--timezone", "UTC")
        assert run(loader, "import", "trips", files / "trips.csv")["matched"] == 60
        run(loader, "train", *fleet.QUICKLY)
        yield db


@pytest.fixture
def db(new_database, trained):
    with new_database(trained) as db:
        yield db


@pytest.fixture
def connect_as(db):
    with contextlib.ExitStack() as stack:
        yield lambda role: stack.enter_context(login(db, role).connect())
