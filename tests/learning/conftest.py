from dataclasses import replace

import pytest

from prefdb.demo.town import write_town
from prefdb.learning.pathfinder import jaccard_distance
from prefdb.learning.settings import PAPER
from prefdb.payloads import fetch
from prefdb.roads.importing import import_osm
from tests.conftest import run

QUICK = ("--iterations", 1600, "--pathfinding-interval", 100, "--clustering-interval", 100, "--road-rounds", 20)


@pytest.fixture(scope="package")
def town(new_database, tmp_path_factory):
    with new_database() as db:
        import_osm(db, write_town(tmp_path_factory.mktemp("town") / "town.osm.pbf"))
        yield db


@pytest.fixture
def db(new_database, town):
    with new_database(town) as db:
        yield db


@pytest.fixture(scope="package")
def trained(new_database, town):
    """Three preferences that depend on driver, hour and weather, and a model of them. Leave it unchanged."""
    with new_database(town) as db:
        run(db, "simulate", "--trips", 2400, "--preferences", 3, "--drivers", 8, "--by-context", "--noise", 0.05)
        run(db, "train", "--clusters", 4, *QUICK)
        yield db


def distance(conn, model, ids, preference=None):
    """The mean Jaccard distance of some trips from what a model predicts."""
    return jaccard_distance(
        fetch(conn, "_score_trips(%s, %b::int8[], %s::text)", model, ids, preference)["overlap"]
    ).mean()


@pytest.fixture(autouse=True)
def brief_paper(monkeypatch):
    """Its 10,000 steps would take most of the time of every evaluation."""
    brief = replace(PAPER, iterations=600, pathfinding_interval=60, clustering_interval=60, learning_rate=0.02)
    monkeypatch.setattr("prefdb.learning.evaluation.PAPER", brief)
