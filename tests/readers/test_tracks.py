import bz2
import gzip
import json
import lzma
import zipfile

import click
import numpy as np
import pandas as pd
import polyline
import pyarrow as pa
import pyogrio.raw
import pyproj
import pytest
import shapely
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from prefdb.errors import PrefdbError
from prefdb.readers import files, tracks
from prefdb.readers.options import Reading, ReadOptions, read_options
from prefdb.readers.tracks import read_query, read_tracks

T = 1373709600  # 2013-07-13 10:00 UTC
LINE = [[-8.61, 41.14], [-8.611, 41.141], [-8.612, 41.143]]
FIXES = pd.DataFrame(
    [("01", driver, T + 15 * i, *point) for driver in ("007", "José") for i, point in enumerate(LINE)],
    columns=["trip_id", "driver", "time", "lon", "lat"],
)
CLEAN = FIXES.to_csv(index=False)
EXPECTED = [("01", driver, LINE, [T, T + 15, T + 30]) for driver in ("007", "José")]
PORTO = (-8.7, 41.1, -8.5, 41.3)


def read(*paths, reading=None, **options):
    options = ReadOptions(**{"timezone": "Europe/Lisbon"} | options)
    return list(read_tracks(paths, options, reading or Reading()))


def content(found):
    return sorted((t.external_id, t.driver, np.c_[t.lon, t.lat].round(7).tolist(), t.time.tolist()) for t in found)


def spelled(layout, zone="Europe/Lisbon"):
    times = pd.to_datetime(FIXES.time, unit="s", utc=True).dt.tz_convert(zone)
    return FIXES.assign(time=times.dt.strftime(layout)).to_csv(index=False)


SAVED = {
    "semicolons": FIXES.to_csv(index=False, sep=";", decimal=","),
    "tabs in UTF-16": FIXES.to_csv(index=False, sep="\t").encode("utf-16"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "title and empty rows": "Trips, July\n\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
    "trailing commas": CLEAN.replace("3\n", "3,\n"),
    "two exports joined": CLEAN.replace("01,José", CLEAN.split()[0] + "\n01,José", 1),
    "other names": CLEAN.replace("trip_id,driver,time,lon,lat", "Trip ID,VEHICLE,Timestamp,Lng,Latitude (°)"),
    "interleaved, newest first": FIXES.sort_values("time", ascending=False).to_csv(index=False),
    "milliseconds": FIXES.assign(time=FIXES.time * 1000).to_csv(index=False),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "padded with NULs": CLEAN + "\0" * 9,
    "hemispheres": FIXES.assign(lon=(-FIXES.lon).astype(str) + "° W").to_csv(index=False),
    "offsets": spelled("%Y-%m-%dT%H:%M:%S%z", "Asia/Tokyo"),
    "local": spelled("%Y-%m-%d %H:%M:%S"),
    "day first": spelled("%d.%m.%Y %H:%M:%S"),
    "month first": spelled("%m/%d/%Y %I:%M:%S %p"),
    "month names": spelled("%a, %d %b %Y %H:%M:%S GMT+2", "Europe/Paris"),
    "basic ISO": spelled("%Y%m%dT%H%M%SZ", "UTC"),
    "digits": spelled("%Y%m%d%H%M%S"),
    "UTC in the header": spelled("%Y-%m-%d %H:%M:%S", "UTC").replace("time", "Time (UTC)"),
    "date apart": spelled("%Y-%m-%d|%H:%M:%S").replace("time", "date|time").replace("|", ","),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "Parquet": FIXES.assign(time=pd.to_datetime(FIXES.time, unit="s", utc=True)).to_parquet(),
}
LINES = {
    "JSON": {"polyline": json.dumps(LINE)},
    "beside its start": {"lon": -8.61, "lat": 41.14, "polyline": json.dumps(LINE)},
    "WKT and end": {"wkt": shapely.LineString(LINE).wkt, "end_time": T + 30},
    "encoded and duration": {"polyline": polyline.encode(LINE, geojson=True), "duration_min": 0.5},
    "six decimals": {"polyline": polyline.encode(LINE, 6, geojson=True), "duration": "0:00:30"},
    "measures": {
        "geom": "LINESTRING M ({})".format(",".join(f"{r.lon} {r.lat} {r.time}" for r in FIXES[:3].itertuples()))
    },
}
for name, columns in LINES.items():
    SAVED[name] = FIXES.iloc[::3, :3].assign(**columns).to_csv(index=False)
SAVED["Parquet lists"] = FIXES.iloc[::3, :3].assign(polyline=[LINE, LINE]).to_parquet()
SAVED["GeoJSON"] = json.dumps(
    {
        "type": "FeatureCollection",
        "features": [
            {
                "type": "Feature",
                "properties": {"trip_id": trip, "driver": driver, "coordTimes": times},
                "geometry": {"type": "LineString", "coordinates": line},
            }
            for trip, driver, line, times in EXPECTED
        ],
    }
)


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_trips(save, name):
    found = read(save(SAVED[name]))
    assert content(found) == EXPECTED
    assert {t.key for t in found} == {t.key for t in read(save(CLEAN))}


def test_geopackage_in_another_system(tmp_path):
    points = shapely.points(*pyproj.Transformer.from_crs(4326, 3763, always_xy=True).transform(FIXES.lon, FIXES.lat))
    names, path = ["trip_id", "driver", "time"], tmp_path / "fixes.gpkg"
    layer = (path, shapely.to_wkb(points), [FIXES[name].to_numpy() for name in names], names)
    pyogrio.raw.write(*layer, layer="a", crs="EPSG:3763", geometry_type="Point")
    assert content(read(path)) == EXPECTED
    pyogrio.raw.write(*layer, layer="b", crs="EPSG:3763", geometry_type="Point")
    with pytest.raises(PrefdbError, match="--layer"):
        read(path)
    assert content(read(path, layer="b")) == EXPECTED


def test_folders_and_archives_pass_over_other_files(save, tmp_path):
    with zipfile.ZipFile(save(b"", "export/trips.zip"), "w") as archive:
        archive.writestr("a/trips.csv", CLEAN)
        archive.writestr("README.txt", "Our trips.")
    save(b"\x89PNG", "export/map.png")
    assert content(read(tmp_path / "export", reading=(reading := Reading()))) == EXPECTED
    assert reading.skipped_counts() == {"not a data file": 1, "no tracks in the file": 1}


def test_table_and_query(db, conn):
    conn.execute('CREATE TABLE "My fixes" (trip_id text, driver text, time timestamptz, geom geometry)')
    insert = 'INSERT INTO "My fixes" VALUES (%s, %s, to_timestamp(%s), ST_Transform(ST_Point(%s, %s, 4326), 3857))'
    conn.cursor().executemany(insert, FIXES.to_numpy().tolist())
    for source in ('"My fixes"', """SELECT * FROM "My fixes" WHERE driver LIKE '%';"""):
        assert content(read_query(db.url, source, ReadOptions(), Reading())) == EXPECTED
    for source, cause in (("nowhere", "does not exist"), ('WITH d AS (DELETE FROM "My fixes") SELECT 1', "read-only")):
        with pytest.raises(PrefdbError, match=cause):
            read_query(db.url, source, ReadOptions(), Reading())
    assert conn.execute('DELETE FROM "My fixes"').rowcount == 6


@pytest.mark.parametrize(
    ("text", "option", "options"),
    [
        (spelled("%y/%m/%d %H:%M:%S").replace("13/07/13", "13/07/12"), "--date-order", None),
        ("time,lon,lat\n01/02/2024 10:00,1,2\n", "row 2.*--date-order", None),
        (CLEAN.replace("lon,lat", "lat,lon"), "--coordinate-order", {"coordinate_order": "latlon"}),
        (
            FIXES.assign(time=(FIXES.time + 3600) / 86400 + 25569).to_csv(index=False),
            "--time-unit",
            {"time_unit": "days"},
        ),
        (CLEAN.replace("lon", "east-west"), "--column lon=", {"columns": {"lon": "East-West"}}),
        ("date,time,lon,lat\n20130713,100005,1,2\n", "08:15:00", None),
        ("x,y\n-40000,163000\n", "--crs", None),
        ("trip_id,lon,lat\n1.37267E+18,1,2\n", "rounded by a spreadsheet", None),
        (
            "who,time,lon,lat\n" + "".join(f"{i % 2},{T + i},{1 + i % 2},2\n" for i in range(9)),
            "--column driver=",
            None,
        ),
    ],
)
def test_ambiguity_names_the_option(save, text, option, options):
    with pytest.raises(PrefdbError, match=option):
        read(save(text), bounds=PORTO)
    if options:
        assert content(read(save(text), bounds=PORTO, **options)) == EXPECTED


def test_another_encoding(save):
    path = save(b"driver,lon,lat\n%b,1,2\n" % "Иван".encode("cp1251"))
    assert read(path, encoding="cp1251")[0].driver == "Иван"


def test_date_order_option(save):
    path = save("time,lon,lat\n01/02/1970 00:00,1,2\n")
    days = [read(path, timezone="UTC", date_order=order)[0].time[0] / 86400 for order in ("dmy", "mdy")]
    assert days == [31, 1]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        ("lon,lat\n", "no rows"),
        (CLEAN[:-12], "cut short"),
        (SAVED["JSON"][:-12], "cut short"),
        *[(SAVED[name][:-12], "cut short") for name in ("gzip", "xz", "zstd", "Parquet", "GeoJSON")],
        ('<gpx><trk><trkpt lon="1" lat="2"/>', "cut short"),
        ("<html></html>", "not GPX"),
        (bytes(range(256)), "not text"),
        ("lon,lat\na,b\n", "row 2: lon 'a' is not a number"),
        ("lon,lat\n-8,61,41,14\n", "more cells"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_bad_files_are_refused(save, data, cause):
    with pytest.raises(PrefdbError, match=cause):
        read(save(data))


def test_limits_and_missing_files(save, tmp_path, monkeypatch):
    with pytest.raises(PrefdbError, match="does not exist"):
        read(tmp_path / "absent.csv")
    monkeypatch.setattr(tracks, "MAX_FIXES", 2)
    with pytest.raises(PrefdbError, match="limit is 2"):
        read(save(CLEAN))
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    with pytest.raises(PrefdbError, match="uncompressed"):
        read(save(gzip.compress(CLEAN.encode() * 100)))


def test_no_feature_is_lost_for_want_of_a_type(save):
    line = {"geometry": {"type": "LineString", "coordinates": [[1, 2], [1, 3]]}, "properties": {"of": {"geometry": 1}}}
    sound = {"type": "Feature"} | line
    assert len(read(save(json.dumps({"type": "FeatureCollection", "features": [sound]})))) == 1
    with pytest.raises(PrefdbError, match="lacks"):
        read(save(json.dumps({"type": "FeatureCollection", "features": [sound, line]})))


def test_skipped_rows_have_their_numbers(save):
    text = f"Title\n\ntime,lon,lat\n{T},1,2\n\n{T},0,0\n{T},1\nsoon,1,2\n{T},1,2,3\n{T + 1},1,2\n"
    (track,) = read(save(text), reading=(reading := Reading()), driver="anna")
    assert (track.driver, len(track.lon)) == ("anna", 2)
    assert sorted(row.row for row in reading.skipped) == [6, 7, 8, 9]
    assert "lon = lon" in reading.describe()


def test_only_json_polylines_have_a_default_interval(save):
    path = save(f'time,wkt\n{T},"{shapely.LineString(LINE)}"\n')
    np.testing.assert_equal(read(path)[0].time, [T, np.nan, np.nan])
    assert read(path, fix_interval=5)[0].time.tolist() == [T, T + 5, T + 10]


def test_untimed_repeats_are_distinct_trips(save):
    first, second = save("path\n1_2\n1_2\n", "a.csv"), save("path\n1_2\n3_4\n", "b.csv")
    assert read(first)[0].edges == ["1", "2"]
    assert len({t.key for t in read(first, second)}) == 4
    assert {t.key for t in read(second)} == {t.key for t in read(save('n;PATH\r\n1;"3_4"\r\n2;1_2\r\n'))}


@settings(max_examples=25)
@given(st.integers(-7200, 7200), st.integers(150, 600), st.sampled_from([1364691600, 1382835600]), st.booleans())
def test_local_times_across_clock_changes(tmp_path_factory, lead, step, change, newest_first):
    times = np.arange(change + lead - 5400, change + lead + 5400, step)
    local = pd.to_datetime(times, unit="s", utc=True).tz_convert("Europe/Lisbon").tz_localize(None)
    path = tmp_path_factory.mktemp("clock") / "fixes.csv"
    pd.DataFrame({"time": local, "lon": 1, "lat": 2})[:: -1 if newest_first else 1].to_csv(path, index=False)
    assert read(path)[0].time.tolist() == times.tolist()


def test_options_reach_the_command():
    seen = []
    command = click.command()(click.argument("name")(read_options(lambda name, options: seen.append(options))))
    CliRunner().invoke(command, ["x", "--column", "driver=A=B", "--timezone", "Asia/Tokyo"])
    assert seen == [ReadOptions(columns={"driver": "A=B"}, file_timezone="Asia/Tokyo")]
    assert "not a zone" in CliRunner().invoke(command, ["x", "--timezone", "Mars"]).output


def test_xml_formats_agree(save):
    fixes = [(*point, f"2013-07-13T10:00:{15 * i:02}Z") for i, point in enumerate(LINE)]
    formats = {
        '<gpx xmlns="urn:gpx"><trk><name>a</name>{}</trk></gpx>': '<trkpt lon="{}" lat="{}"><time>{}</time></trkpt>',
        "<kml><Placemark><name>a</name><Track>{}</Track></Placemark></kml>": "<coord>{} {} 0</coord><when>{}</when>",
        "<TrainingCenterDatabase><Activity><Id>a</Id>{}</Activity></TrainingCenterDatabase>": "<Trackpoint><Position>"
        "<LongitudeDegrees>{}</LongitudeDegrees><LatitudeDegrees>{}</LatitudeDegrees></Position>"
        "<Time>{}</Time></Trackpoint>",
    }
    for document, point in formats.items():
        path = save(document.format("".join(point.format(*fix) for fix in fixes)))
        assert content(read(path)) == [("a", None, LINE, [T, T + 15, T + 30])]


@pytest.mark.parametrize(
    ("name", "points", "timed"),
    [
        ("tracks/gpxpy/cerknicko-without-times.gpx", 296, 5),
        ("tracks/gpxpy/korita-zbevnica.gpx", 871, 513),
        ("tracks/gpxpy/Mojstrovka.gpx", 184, 0),
        ("tracks/gpxpy/route.gpx", 55, 0),
        ("tracks/togeojson/osm.gpx", 420, 175),
        ("tracks/togeojson/gxmultitrack.kml", 26, 26),
        ("tracks/togeojson/sample.tcx", 17, 17),
        ("tracks/togeojson/tcx-courses.tcx", 30, 30),
        ("tracks/fitdecode/garmin-fenix-5-walk.fit", 17, 17),
    ],
)
def test_real_device_files(data, name, points, timed):
    time = np.concatenate([track.time for track in read(data / name)])
    assert (len(time), np.isfinite(time).sum()) == (points, timed)


def test_real_trips(data):
    porto = read(data / "porto/trips.csv.gz", reading=(reading := Reading()))
    assert (len(porto), reading.skipped_counts()) == (6232, {})
    assert (porto[0].driver, porto[0].time[1]) == ("20000217", 1372672015)
    assert len({track.key for track in read(data / "shanghai/train_CV0_size10000.csv.gz")}) == 10_000
