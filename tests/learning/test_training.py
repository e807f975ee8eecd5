import numpy as np
import pytest

from prefdb.database import rows, value
from prefdb.errors import PrefdbError
from prefdb.learning import clustering, evaluation, scoring, training
from prefdb.learning.fitting import Fitter
from prefdb.learning.settings import PAPER, Settings
from tests.conftest import run
from tests.learning.conftest import QUICK

WEIGHTS = "SELECT cluster, feature, weight FROM preference JOIN model ON id = model_id WHERE published ORDER BY 1, 2"
ROUTES = """
    SELECT array_agg(round(distance_m) ORDER BY id)
    FROM personal_routes('SELECT id, driver, origin, destination, started_at AS depart_at FROM trip ORDER BY id LIMIT 40')"""


def test_known_preferences_are_recovered_and_the_published_model_is_left_alone(db, conn):
    assert run(db, "simulate", "--trips", 700, "--preferences", 3, "--seed", 2)["trips"] == 700
    result = run(db, "evaluate", "--clusters", 3, *QUICK)
    assert result["trips"] == 140
    assert result["recovery"]["cosine_distance"] < 0.035
    assert result["recovery"]["jaccard_distance"] < 0.05
    distance = {name: scores["jaccard_distance"] for name, scores in result["methods"].items()}
    assert list(distance) == list(evaluation.METHODS)
    assert distance["personal"] < 0.5 * min(distance["fleet"], distance["fastest"], distance["shortest"])
    for scores in result["methods"].values():
        assert scores["exact"] <= 1 - scores["jaccard_distance"] <= scores["f1"] <= 1
        assert scores["ci95"]["fix_coverage"][0] <= scores["fix_coverage"] <= 1
    assert value(conn, "SELECT count(*) FROM model") == value(conn, "SELECT count(*) FROM arc_factor") == 0
    assert value(conn, "SELECT scores FROM experiment") == result


def test_a_continued_run_keeps_well_explained_trips_in_their_clusters(db):
    run(db, "simulate", "--trips", 900, "--preferences", 3, "--seed", 2)
    settings = Settings(iterations=1600, pathfinding_interval=100, clustering_interval=100)
    with training.begin(db, True) as begun, begun.draft(begun.trips, settings) as (_, finder):
        fitter = Fitter(finder, settings)
        first = fitter.clusters(fitter.all[::2], 3, fitter.usual)
        continued = fitter.estimate(fitter.all, 3, fitter.usual, first)
    start, *later = (row["jaccard_distance"] for row in continued.history[len(first.history) :])
    assert max(later) < start + 0.03


def test_nothing_learned_sees_a_test_trip(db, conn, monkeypatch):
    run(db, "simulate", "--trips", 50, "--preferences", 1)
    latest = value(conn, "SELECT array_agg(id) FROM (SELECT id FROM trip ORDER BY started_at DESC LIMIT 10) t")
    conn.execute("UPDATE trip SET driver = 'newcomer' WHERE id = ANY(%s)", [latest])
    conn.execute(
        "UPDATE trip_route SET seconds = array_fill(99, ARRAY[cardinality(arcs)]) WHERE trip_id = ANY(%s)", [latest]
    )
    seen, add = [], evaluation.Scorecard.add

    def look(card, method, model, preference):
        assert sorted(card.trips.id) == sorted(latest)
        seen.append(value(conn, "SELECT sum(trips) FROM model_driver WHERE model_id = %s", model))
        assert not value(conn, "SELECT count(*) FROM place WHERE driver = 'newcomer'")
        assert not value(conn, "SELECT count(*) FROM class_pace")
        add(card, method, model, preference)

    monkeypatch.setattr(evaluation.Scorecard, "add", look)
    methods = run(db, "evaluate", *QUICK)["methods"]
    assert seen == [40] * 6
    assert methods["personal"]["jaccard_distance"] == methods["fleet"]["jaccard_distance"]
    assert methods["fleet"]["jaccard_distance"] <= methods["fastest"]["jaccard_distance"]


def test_algorithm_1_makes_one_route_the_cheapest(db):
    run(db, "simulate", "--trips", 6, "--preferences", 1, "--seed", 3)
    settings = Settings(iterations=1000, pathfinding_interval=100, shrinkage=0)
    with training.begin(db, True) as begun, begun.draft(begun.trips, settings) as (_, finder):
        fitter = Fitter(finder, settings)
        plain = fitter.plain.of_moves(finder)
        before = finder.compare_each(fitter.all, fitter.usual[None], plain, fitter.rng)[1][:, 0]
        trip = fitter.all[[before.argmax()]]
        found = clustering.estimate(finder, trip, 1, fitter.usual, plain, settings, fitter.rng)
        assert before.max() > 0.2
        assert finder.compare_each(trip, found.weights, plain, fitter.rng)[1] == 0


@pytest.mark.parametrize(
    "options",
    [
        ("--initialisation", "common", "--learning-rate", 0.01),
        ("--initialisation", "random", "--optimizer", "gd", "--learning-rate", 1, "--decay", 0.95, "--batch-size", 0),
    ],
)
def test_the_papers_settings_learn_and_leave_no_cluster_empty(db, conn, options):
    run(db, "simulate", "--trips", 100, "--preferences", 2)
    intervals = ("--pathfinding-interval", 200, "--clustering-interval", 300)
    run(db, "train", "--paper", "--iterations", 1200, *intervals, *options)
    history = value(conn, "SELECT scores -> 'history' FROM model")
    assert history[-1]["jaccard_distance"] < 0.7 * history[0]["jaccard_distance"]
    assert value(conn, "SELECT count(DISTINCT cluster) FROM cluster_assignment") == PAPER.clusters
    assert value(conn, "SELECT count(*) FROM cluster_assignment") == 100


def test_a_seed_fixes_the_model_and_an_earlier_one_can_be_published_again(db, conn):
    run(db, "simulate", "--trips", 120, "--preferences", 2)
    untrained, seen = value(conn, ROUTES), []
    for seed in (1, 1, 2):
        run(db, "train", "--clusters", 2, "--seed", seed, *QUICK)
        seen.append((rows(conn, WEIGHTS), value(conn, ROUTES)))
    assert seen[0] == seen[1]
    assert seen[0][0] != seen[2][0]
    assert seen[0][1] != untrained

    assert run(db, "models", "compare", 1, 3)["settings"] == [{"setting": "seed", "one": 1, "other": 2}]
    run(db, "models", "publish", 1)
    assert (rows(conn, WEIGHTS), value(conn, ROUTES)) == seen[0]
    with pytest.raises(PrefdbError, match="published"):
        run(db, "models", "delete", 1)
    run(db, "models", "delete", 2)
    assert [(model["id"], model["published"]) for model in run(db, "models", "list")["models"]] == [
        (1, True),
        (3, False),
    ]


def test_trips_with_no_driver_time_or_weather_train(db, conn):
    run(db, "simulate", "--trips", 80, "--preferences", 1)
    conn.execute("UPDATE trip SET driver = NULL, started_at = NULL, weather = NULL")
    validation = run(db, "train", *QUICK)["validation"]
    assert validation["preference"] < 0.3 * validation["fastest"]


def test_training_sums_the_same_features_as_sql(trained):
    with training.begin(trained, True) as begun, begun.draft(begun.trips[:50], Settings()) as (_, finder):
        fitter = Fitter(finder, Settings())
        seen = finder.compare(fitter.all, 0 * fitter.all, fitter.usual[None], fitter.plain.of_moves(finder), fitter.rng)
        sums = {
            row["trip_id"]: row
            for row in rows(begun.conn, "SELECT * FROM trip_feature WHERE trip_id = ANY(%s)", finder.trips.id.tolist())
        }
    expected = [[sums[trip][name] for name in finder.features] for trip in finder.trips.id]
    np.testing.assert_allclose(seen.driven, expected, rtol=1e-4)


def test_sixteen_metrics_at_once_find_what_each_finds_alone(trained):
    with training.begin(trained, True) as begun, begun.draft(begun.trips[:30], Settings()) as (_, finder):
        fitter = Fitter(finder, Settings())
        weights, plain = (
            fitter.usual * fitter.rng.lognormal(0, 1, (16 * len(begun.workers), 12)),
            fitter.plain.of_moves(finder),
        )
        together = finder.compare_each(fitter.all, weights, plain, fitter.rng)[0]
        alone = [finder.compare_each(fitter.all, row[None], plain, fitter.rng)[0] for row in weights]
    np.testing.assert_allclose(together, np.hstack(alone), atol=1e-5)
    assert together.std() > 0.01


def test_tune_stores_both_grids(db, conn, monkeypatch):
    monkeypatch.setattr("prefdb.learning.tuning.NEURONS", (32,))
    monkeypatch.setattr("prefdb.learning.tuning.DROPOUTS", (0.25,))
    run(db, "simulate", "--trips", 150, "--preferences", 2)
    result = run(db, "tune", "--iterations", 500, "--clusters", 2)
    stored = dict(conn.execute("SELECT kind, count(*) FROM experiment GROUP BY kind").fetchall())
    assert stored == {"tune_clustering": 8, "tune_classifier": 7}
    assert result["best_classifier"]["loss"] < result["classifier"][0]["loss"]  # the random choice
    assert not value(conn, "SELECT count(*) FROM model")


def test_learning_with_nothing_to_learn_from_says_what_to_do(db):
    with pytest.raises(PrefdbError, match="prefdb import trips"):
        run(db, "train")
    run(db, "simulate", "--trips", 2, "--preferences", 1)
    with pytest.raises(PrefdbError, match="at least 5"):
        run(db, "evaluate")
    with pytest.raises(PrefdbError, match="without --update"):
        run(db, "train", "--update")


def test_cosine_distance_folds_distance_into_the_road_types():
    features = ["duration", "distance", "motorway", "rural", "other_road", "u_turn"]
    true, learned = np.array([[1.0, 2, 0, 0, 0, 9]]), np.array([[3.0, 0, 6, 6, 6, 0], [1, 0, 0, 0, 0, 0]])
    driven = np.array([[1, 1, 1, 1, 1, 0]] * 2)
    distances = scoring.cosine_distances(features, np.ones(6), learned, true, np.zeros(2, int), driven)
    np.testing.assert_allclose(distances, [0, 1 - 13**-0.5], atol=1e-12)
