"""Each test has an area of its own in one database, so the server's kernels load once."""

import functools

import pytest

from tests.terrain.drawn import Drawn


@pytest.fixture(scope="package")
def db(new_database):
    with new_database() as db:
        yield db


@pytest.fixture(scope="package")
def conn(db):
    with db.connect() as conn:
        yield conn


@pytest.fixture
def draw(db, tmp_path):
    return functools.partial(Drawn, db, tmp_path)
