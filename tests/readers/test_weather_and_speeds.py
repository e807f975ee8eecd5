import pandas as pd
import pytest

from prefdb.errors import PrefdbError
from prefdb.readers.options import Reading, ReadOptions
from prefdb.readers.speeds import read_speeds
from prefdb.readers.weather import read_weather


def weather(path, **options):
    frame = read_weather(path, ReadOptions(timezone="Europe/Lisbon", **options), Reading())
    frame["time"] = frame["time"].dt.strftime("%m-%d %H:%M")
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def speeds(path, **options):
    return read_speeds(path, ReadOptions(**options), Reading()).to_numpy(na_value=None).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "time,temperature_c,precipitation_mm\n2013-07-01T09:00,10,2.54\n2013-07-01T10:00,-5,0\n",
        "Time;Temp (°F);Rain (in);Conditions\n2013-07-01 09:00Z;23;T;Sunny\n2013-07-01 08:00Z;50;0,1;Light rain\n",
        "time,temperature_c,precipitation_mm,weather_code\n"
        "2013-07-01T09:00,9,1.54,3\n2013-07-01T09:30,11,1,61\n2013-07-01T09:30,11,1,61\n2013-07-01T10:00,-5,0,0\n",
    ],
)
def test_hourly_weather(save, text):
    assert weather(save(text)) == [["07-01 08:00", 3600, 10, 2.54, "rain"], ["07-01 09:00", 3600, -5, 0, "clear"]]


def test_daily_weather_needs_units(save):
    path = save("DATE,TMIN,TMAX,PRCP\n2013-07-01,-4,2,3\n2013-07-02,1,3,-9999\n")
    with pytest.raises(PrefdbError, match="--units"):
        weather(path)
    assert weather(path, units="metric") == [
        ["06-30 23:00", 86400, -1, 3, "snow"],
        ["07-01 23:00", 86400, 2, None, None],
    ]


def test_the_repeated_hour(save):
    rows = "".join(f"2013-10-27 0{hour}:00,fog\n" for hour in (0, 1, 1, 2))
    assert [row[0][-5:] for row in weather(save("time,weather\n" + rows))] == ["23:00", "00:00", "01:00", "02:00"]


def test_open_meteo(save):
    text = (
        "latitude,longitude,utc_offset_seconds\n48.6,7.7,7200\n\ntime,temperature_2m (°C),rain (mm)\n"
        "2024-07-01T10:00,20,0\n2024-07-01T11:00,21,3\n\ntime,rain_sum (mm)\n2024-07-01,3\n"
    )
    assert weather(save(text)) == [["07-01 08:00", 3600, 20, 3, "rain"], ["07-01 09:00", 3600, 21, None, None]]


@pytest.mark.parametrize(
    ("name", "first", "celsius", "millimetres"),
    [
        ("3876540.csv", "2020-01-01 05:00", 4.44, 17.46 * 25.4),  # the sum of its daily summaries
        ("LCD_USW00014939_2020.csv", "2023-01-01 05:00", -2.2, 49.9),
        ("open-meteo-48.61N7.74E150m.csv", "2018-02-01 00:00", 6.4, 0),
    ],
)
def test_real_weather(data, name, first, celsius, millimetres):
    frame = read_weather(data / "weather" / name, ReadOptions(timezone="Asia/Tokyo"), Reading())
    assert (frame["time"][0], frame["temperature_c"][0]) == (pd.Timestamp(first, tz="UTC"), celsius)
    assert frame["precipitation_mm"].sum() == pytest.approx(millimetres, rel=0.03)
    assert frame["time"].is_unique


@pytest.mark.parametrize(
    "text",
    [
        "osm_way_id,time_of_day,speed_kmh,direction\n7,08:15,36,forward\n8,23:45,18,\n8,09:00,0,\n",
        "Way ID;Time;Speed (m/s);Dir\n8;11:45 PM;5,0;both\n7;08:15-08:30;10;1\n",
        "osm_id,interval,speed_kph,direction\n7,33,30,1\n7,33,42,1\n8,95,18,0\n",
    ],
)
def test_speeds(save, text):
    assert speeds(save(text)) == [[7, None, 33, 36, 1], [8, None, 95, 18, 0]]


def test_hourly_speeds_on_lines(save):
    path = save('wkt,hour,speed_mph\n"LINESTRING(111319.4908 0, 222638.9816 0)",8,10\n')
    expected = [[None, "LINESTRING (1 0, 2 0)", interval, 16.09344, 0] for interval in range(32, 36)]
    assert speeds(path, crs="EPSG:3857") == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("osm_way_id,time_of_day,speed\n1,08:00,30\n", "--units"),
        ("osm_way_id,time_of_day,speed_kmh\n1,480,30\n", "--column interval="),
        ("osm_way_id,time_of_day,speed_kmh,direction\n1,08:00,30,north\n", "row 2: direction 'north'"),
        ("osm_way_id,speed_kmh\n1,30\n", "no column for time_of_day"),
    ],
)
def test_unclear_speeds_are_refused(save, text, cause):
    with pytest.raises(PrefdbError, match=cause):
        speeds(save(text))
