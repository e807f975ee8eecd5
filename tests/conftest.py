"""Every test runs on a real embedded server; pytest-postgresql makes and drops its databases."""

import contextlib
import itertools
import json
import os
import tempfile
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from pytest_postgresql.janitor import DatabaseJanitor

from prefdb.cli import cli
from prefdb.database import DATABASE, Database
from prefdb.server.home import SUPERUSER, Home

DATA = Path(__file__).parents[2] / "shared" / "data"
_numbers = itertools.count()

os.environ.setdefault("PREFDB_KERNEL_CACHE", str(Path(__file__).parents[1] / ".kernel_cache"))
settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real maps, trips and device files."""
    if not DATA.is_dir():
        pytest.skip("../shared/data is absent")
    return DATA


@pytest.fixture(scope="session")
def home():
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        try:
            with Database.embedded(home).connect() as conn:
                conn.execute("ALTER SYSTEM SET fsync = off")
                conn.execute("SELECT pg_reload_conf()")
            yield home
        finally:
            home.stop()


@pytest.fixture(scope="session")
def new_database(home):
    """A context manager that gives a copy of a database, by default of an empty one."""

    @contextlib.contextmanager
    def copy(template=None):
        name = f"test_{next(_numbers)}"
        with DatabaseJanitor(
            user=SUPERUSER,
            host=str(home.socket_folder),
            port=5432,
            dbname=name,
            template_dbname=template.url.partition("@/")[2].partition("?")[0] if template else DATABASE,
            strategy="FILE_COPY",
            copy_method="copy",
        ):
            yield Database(home.url(name), home)

    return copy


@pytest.fixture
def db(new_database):
    with new_database() as db:
        yield db


@pytest.fixture
def conn(db):
    with db.connect() as conn:
        yield conn


def run(db, *args):
    """Run a command as the shell would, and return its JSON. A failure raises."""
    result = CliRunner().invoke(cli, ["--db", db.url, "--json", *map(str, args)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)
