from datetime import datetime

import numpy as np
import pytest

from prefdb.database import rows, value
from prefdb.learning import training
from prefdb.learning.classifier import Classifier
from prefdb.learning.evaluation import true_preferences
from prefdb.learning.fitting import Fitter
from prefdb.learning.pathfinder import Pathfinder
from prefdb.learning.settings import Settings
from prefdb_pl.kernels import context
from tests.conftest import run
from tests.learning.conftest import distance

HOME, WORK = (10.0, 50.0), (10.05, 50.02)


def encode(moment, south=False, weather=-1, ends=(0, 0, 0, 0)):
    places = np.full((1, 2, context.RANKS, 2), np.nan)
    places[0, 0, 0], places[0, 1, 2] = HOME, WORK
    local = (moment - datetime(1970, 1, 1)).total_seconds()
    arrays = (np.array([weather]), np.array([ends], float), np.array([0]), places.reshape(1, -1))
    return context.encode(np.array([local]), np.array([moment.month - 1]), south, *arrays)[0]


def test_each_part_of_table_2():
    inputs = encode(datetime(2024, 7, 3, 6), weather=1, ends=(10.0003, 50.0002, *WORK))
    np.testing.assert_allclose(inputs[:2], [1, 0], atol=1e-6)
    wednesday, summer = context.WEEKDAY + 2, context.SEASON + 2
    assert np.flatnonzero(inputs[2:]).tolist() == [
        at - 2 for at in (wednesday, summer, context.WEATHER + 1, context.START, context.END + 2)
    ]
    assert (
        encode(datetime(2024, 7, 3), south=True)[context.SEASON] == encode(datetime(2024, 12, 3))[context.SEASON] == 1
    )
    assert np.abs(encode(datetime(2024, 7, 3, 23, 59))[:2] - encode(datetime(2024, 7, 3))[:2]).max() < 0.01


def test_a_few_metres_make_no_new_place():
    rng = np.random.default_rng(0)
    points = np.vstack([HOME + rng.normal(0, 2e-4, (9, 2)), WORK + rng.normal(0, 2e-4, (5, 2)), [(11, 51)]])
    np.testing.assert_allclose(context.usual_places(rng.permutation(points)), [(*HOME, 9), (*WORK, 5)], atol=3e-4)


def test_the_clock_is_the_maps_across_daylight_saving(db, conn):
    run(db, "simulate", "--trips", 2, "--preferences", 1)
    conn.execute("UPDATE map SET timezone = 'Europe/Lisbon'")
    conn.execute(
        "UPDATE trip SET started_at = CASE id WHEN 1 THEN timestamptz '2024-03-30 06:00Z' ELSE '2024-03-31 05:00Z' END"
    )
    with training.begin(db, True) as begun, begun.draft(begun.trips, Settings()) as (_, finder):
        assert finder.graph["interval"].tolist() == [24, 24]
        np.testing.assert_allclose(finder.graph["context"][:, :2], [[1, 0]] * 2, atol=1e-6)


def test_the_database_classifies_as_tensorflow_does(trained):
    with training.begin(trained, True) as begun:
        conn, trips = begun.conn, begun.trips
        layer = "SELECT array_agg(weights ORDER BY position) FROM classifier_weight WHERE layer = %s"
        hidden, output = (np.array(value(conn, layer, name), np.float32) for name in ("hidden", "output"))
        by_name = dict(conn.execute("SELECT driver, weights FROM model_driver").fetchall())
        drivers = np.array([*(by_name[name] for name in trips.drivers), 0 * hidden[0]], np.float32)
        finder = Pathfinder(conn, begun.workers, value(conn, "SELECT id FROM model WHERE published"), trips)
        expected = Classifier(hidden, drivers, output).logits(finder.graph["context"], trips.driver).argmax(axis=1)
        requests = "SELECT id, driver, origin, destination, started_at AS depart_at, weather FROM trip"
        used = dict(conn.execute("SELECT id, preference_used FROM personal_routes(%s)", [requests]).fetchall())
    assert [used[trip] for trip in trips.id] == [str(cluster or "fleet") for cluster in expected]
    assert len(set(expected)) >= 3


def test_context_closes_nine_tenths_of_the_gap_to_the_true_preference(new_database, trained):
    with new_database(trained) as db:
        with db.connect() as conn:
            unseen = value(conn, "SELECT array_agg(id) FROM trip WHERE id % 6 = 0")
            conn.execute("UPDATE trip SET status = 'pending' WHERE id = ANY(%s)", [unseen])
            model = run(db, "train")["model"]
            conn.execute("UPDATE trip SET status = CASE status WHEN 'pending' THEN 'matched' ELSE 'pending' END")
        with training.begin(db, True) as begun:
            fleet, personal = (distance(begun.conn, model, unseen, name) for name in ("fleet", None))
            finder = Pathfinder(begun.conn, begun.workers, model, begun.trips)
            true, truth = true_preferences(begun.conn, finder)
            fitter = Fitter(finder, Settings())
            best = finder.compare(fitter.all, truth, true, fitter.plain.of_moves(finder), fitter.rng).distance.mean()
    assert fleet - best > 0.1
    assert fleet - personal >= 0.9 * (fleet - best)


@pytest.mark.parametrize("driver", ["nobody we know", None])
def test_a_new_driver_starts_from_the_fleet(trained, driver):
    with trained.connect() as conn:
        query = """
            SELECT DISTINCT preference_used, known_driver
            FROM (SELECT * FROM trip LIMIT 50) trip, personal_route_summary(%s::text, origin, destination, started_at, weather)"""
        assert rows(conn, query, driver) == [{"preference_used": "fleet", "known_driver": False}]
