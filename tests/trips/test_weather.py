import pytest

from prefdb.database import value
from prefdb.errors import PrefdbError
from tests.conftest import run


@pytest.fixture
def load(db, tmp_path):
    def load(text, *options):
        (tmp_path / "weather.csv").write_text(text)
        return run(db, "import", "weather", tmp_path / "weather.csv", *options)

    return load


def at(conn, moment):
    query = "SELECT temperature_c, precipitation_mm, weather FROM _weather_at(%s)"
    return conn.execute(query, [moment]).fetchone()


def test_a_second_import_replaces_the_same_periods_and_a_dry_run_nothing(load, conn):
    result = load("time,weather\n2024-05-01T10:00Z,rain\n2024-05-01T11:00Z,fog\n2024-05-01T12:00Z,\n")
    assert (result["periods"], result["skipped_rows"]) == (2, {"no weather values": 1})
    assert value(conn, "SELECT row FROM skipped_row") == 4
    load("time,weather\n2024-05-01T11:00Z,snow\n")
    assert load("time,weather\n2024-05-01T10:00Z,clear\n", "--dry-run")["periods"] == 1
    with pytest.raises(PrefdbError):
        load("time,weather\n")
    assert value(conn, "SELECT array_agg(weather ORDER BY time) FROM weather") == ["rain", "snow"]
    assert at(conn, "2024-05-01 12:00Z") is None


def test_a_day_supplies_what_an_hour_lacks(load, conn):
    load("time,temperature_c,precipitation_mm\n2024-05-01,10,48\n")
    load("time,temperature_c\n2024-05-01T10:00Z,15\n")
    assert at(conn, "2024-05-01 10:30Z") == (15, 2, "rain")
    assert at(conn, "2024-05-01 11:00Z") == (10, 48, "rain")


def test_days_and_hours_follow_daylight_saving(load, conn):
    zone = "--timezone", "Europe/Berlin"
    load("time,weather\n2024-03-31,snow\n2024-04-01,fog\n2024-10-27,rain\n", *zone)
    hours = "SELECT array_agg(date_part('epoch', until - time) / 3600 ORDER BY time) FROM weather"
    assert value(conn, hours) == [23, 24, 25]
    assert at(conn, "2024-10-27 23:30+01")[2] == "rain"
    clocks = enumerate(["01:00", "02:00", "02:00", "03:00"])
    load("time,temperature_c\n" + "".join(f"2024-10-27 {clock},{n}\n" for n, clock in clocks), *zone)
    assert [at(conn, f"2024-10-27 02:30+0{offset}")[0] for offset in (2, 1)] == [1, 2]


def test_real_downloads(db, data, conn):
    for path in sorted((data / "weather").glob("*.csv")):
        conn.execute("DELETE FROM weather")
        assert run(db, "import", "weather", path)["periods"] == value(conn, "SELECT count(*) FROM weather") > 0
