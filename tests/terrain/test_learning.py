import json

import numpy as np
import pytest
import shapely

from prefdb.database import value
from prefdb.demo import terrain as demo
from prefdb.errors import PrefdbError
from prefdb.terrain import legs, simulation
from prefdb.terrain.importing import Sources
from tests.conftest import run
from tests.terrain.drawn import FOREST, GRASS, SHRUB


@pytest.fixture(scope="module")
def shown(db):
    """The demo's walkers have offsets, loops and detours, and the costs in `simulation.TRUE_COSTS`."""
    return demo.terrain_demo(db)


def test_the_order_of_the_classes_is_recovered(db, shown):
    learned = run(db, "terrain", "costs", demo.AREA)["classes"]
    assert [each["name"] for each in learned] == [*simulation.TRUE_COSTS["classes"], "open water"]


def test_a_preference_that_flips_with_rain_gives_different_routes(shown):
    dry, wet = (shown["routes"][day]["share_on_grass"] for day in ("dry", "wet"))
    assert dry > wet + 0.3


def test_costs_stay_sane_in_weather_never_seen(conn, shown):
    query = "SELECT ARRAY[min, max] FROM ST_SummaryStats(terrain_cost_surface(%s, %s, %s, %s, 45))"
    for unseen, wilder in (((-15, 10, 9), (-80, 900, 200)), ((35, 0, 2), (70, 0, 0.01))):
        low, high = value(conn, query, demo.AREA, *unseen)
        assert 0.05 < low < high < 200
        assert value(conn, query, demo.AREA, *wilder) == [low, high]


def test_costs_are_reconstructed_from_optimal_routes(db, conn, tmp_path):
    """Here forest is best in the cold, and the weather is the shared table's."""
    costs = {
        "classes": {"71": {"cost": 2, "temperature_c": -0.04}, "42": 1.3, "52": {"cost": 6, "slope": 1}, "31": 2.5}
    }
    sources = Sources(*simulation.generate_terrain(tmp_path, seed=3, size=100))
    tracks, weather = simulation.simulate(db, sources, costs, tmp_path, 300, simulation.Habits())
    run(db, "terrain", "import", "optimal", "--classes", sources.classes, "--elevation", sources.elevation)
    run(db, "terrain", "tracks", "optimal", tracks)
    run(db, "import", "weather", weather)
    result = run(db, "terrain", "evaluate", "optimal", "--truth", simulation.write_costs(tmp_path, costs))
    assert (result["training_tracks"], result["tracks"]) == (270, 30)
    for metric, scores in result["methods"]["refined_tuned"].items():
        assert scores["q3"] < (10 if metric == "distance_m" else 0.01)
        assert scores["mean"] < result["methods"]["induced"][metric]["mean"] / 2
        assert result["methods"]["induced"][metric]["mean"] < result["methods"]["default"][metric]["mean"]
    assert value(conn, "SELECT count(*) FROM model WHERE area = 'optimal'") == 0


def test_an_unmapped_trail_becomes_cheap_and_is_forgotten_once_closed(conn, draw):
    area, rng = draw(np.full((50, 50), FOREST)), np.random.default_rng(0)
    trail = np.array([(5.5, 25.5), (25.5, 10.5), (45.5, 25.5)])
    area.run("tracks", area.write_tracks([trail + rng.normal(0, 0.2, 2) for _ in range(12)], "2020-06-01"))
    area.run("tracks", area.write_tracks([[(2, row), (48, 50 - row)] for row in range(4, 50, 6)], "2024-06-01"))
    area.run("train")
    assert area.route(conn, (5, 25), (45, 25))["line"].hausdorff_distance(shapely.LineString(trail)) < 2
    assert area.rows(conn, "explain_terrain_route", (5, 25), (45, 25))[0]["learned_trail"]
    assert area.run("train", "--since", "2024-01-01")["tracks"] == 8
    assert area.route(conn, (5, 25), (45, 25))["distance_m"] == pytest.approx(1200, abs=1)
    with pytest.raises(PrefdbError, match="no tracks within those limits"):
        area.run("train", "--until", "2019-01-01")


def test_one_persons_way_among_several_is_no_trail(draw):
    area = draw(np.full((30, 30), FOREST))
    area.run("tracks", area.write_tracks([[(2.5, 15.5), (15.5, 5.5), (27.5, 15.5)]] * 6), "--driver", "anna")
    area.run("tracks", area.write_tracks([[(2, 25), (27, 25)]], "2024-07-01"), "--driver", "ben")
    assert area.run("train")["trail_cells"] == 0


@pytest.mark.parametrize("regional", [False, True])
def test_a_supplied_function_is_tuned_only_in_like_weather_and_in_the_region(conn, draw, tmp_path, regional):
    """Two like valleys, each with grass straight ahead and a way round through shrub, which walkers take."""
    classes = np.full((60, 40), GRASS)
    classes[0:12], classes[30:42] = SHRUB, SHRUB
    area = draw(classes)
    (tmp_path / "mine.json").write_text(json.dumps({"classes": {"71": 1, "shrub/scrub": 1.3}}))
    area.run("costs", tmp_path / "mine.json")
    (tmp_path / "weather.csv").write_text("time,temperature_c\n2024-01-10,-5\n2024-01-11,-5\n")
    walk = [(2.5, 14.5), (5, 11.5), (35, 11.5), (37.5, 14.5)]
    area.run("tracks", area.write_tracks([walk] * 5, "2024-01-10"), "--weather", tmp_path / "weather.csv")

    def takes_shrub(row, temperature):
        return area.route(conn, (2, row), (37, row), temperature_c=temperature)["line"].bounds[1] < row - 1.5

    assert not takes_shrub(14, -5)
    region = ["--region", shapely.from_wkb(area.shape(shapely.box(0, 0, 40, 25))).wkt] * regional
    area.run("tune", *region)
    assert takes_shrub(14, -5) and takes_shrub(14, None)
    assert not takes_shrub(14, 20)
    assert takes_shrub(44, -5) != regional


def test_a_bad_cost_function_changes_nothing(conn, draw, tmp_path):
    area = draw(np.full((9, 9), GRASS))
    for text in ("[", "[]", '{"71": 1}', '{"classes": {"71": -1}}', '{"classes": {"71": {"wind": 1}}}', '{"slope": {}}',
                 '{"classes": {"71": {"slope": NaN}}}', '{"classes": {"71": 9, "lava": 1}}'):  # fmt: skip
        (tmp_path / "bad.json").write_text(text)
        with pytest.raises(PrefdbError, match=r"not a cost function|no class 'lava'"):
            area.run("costs", tmp_path / "bad.json")
    assert area.run("costs")["classes"][0]["cost"] == pytest.approx(1.4)


def test_a_loop_gets_waypoints_at_its_quarters():
    square = np.array([(0, 0), (8, 0), (8, 8), (0, 8), (0, 0)], float)
    loop, line = (legs.Leg(1, points, np.zeros(3)) for points in (square, square[:3]))
    assert [leg.line[0].tolist() for leg in legs.with_waypoints([loop])] == square[:4].tolist()
    assert len(legs.with_waypoints([line])) == 1
