"""An import of a speed map."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from prefdb import network, progress
from prefdb.database import Connection, Database, value
from prefdb.errors import PrefdbError
from prefdb.readers.options import Reading, ReadOptions
from prefdb.readers.speeds import read_speeds
from prefdb.readers.table import Floats
from prefdb.trips.store import store_skipped_rows
from prefdb.units import INTERVALS

STEPS = ("id", "spatial", "reverse_spatial", "neighbour")
_ROAD = ["osm_way_id", "geom", "direction"]


def import_speeds(db: Database, path: Path, options: ReadOptions, replace: bool) -> dict[str, Any]:
    reading = Reading()
    with db.writer() as conn, conn.transaction():
        network.leave_demo(conn)
        with progress.step(f"Reading {path}"):
            speeds = read_speeds(path, network.on_map(conn, options), reading)
            last_old = value(conn, "SELECT coalesce(max(id), 0) FROM speed")
            _store(conn, *_by_road(speeds), last_old, replace)
            store_skipped_rows(conn, reading)
        with progress.step("Attaching the speeds to the map"):
            conn.execute("SELECT _analyze('speed (id, osm_way_id, direction, geom)'); SELECT _attach_speeds()")
        if not value(conn, "SELECT EXISTS (SELECT FROM arc_speed WHERE speed_id > %s)", last_old):
            raise PrefdbError(
                f"No road in {path} is on the map, by its way id or within 50 m. Import the map of its area."
            )
        counts = dict(conn.execute("SELECT step, count(*) FROM arc_speed GROUP BY step").fetchall())
        arcs = {step: counts.get(step, 0) for step in STEPS}
        arcs["left_over"] = value(conn, "SELECT count(*) FROM arc") - sum(counts.values())
    return _summary(speeds, reading) | {"arcs": arcs}


def dry_run(db: Database | None, path: Path, options: ReadOptions) -> dict[str, Any]:
    reading = Reading()
    speeds = read_speeds(path, network.on_any_map(db, options), reading)
    progress.say(reading.describe())
    return _summary(speeds, reading)


def _summary(speeds: pd.DataFrame, reading: Reading) -> dict[str, Any]:
    roads = len(speeds.drop_duplicates(_ROAD))
    return {
        "roads": roads,
        "intervals_given": len(speeds),
        "intervals_filled": roads * INTERVALS - len(speeds),
        "skipped_rows": reading.skipped_counts(),
    }


def _by_road(speeds: pd.DataFrame) -> tuple[pd.DataFrame, Floats]:
    """Each road and direction, and its speeds. A gap gets a straight line between its ends, over midnight too."""
    road = speeds.groupby(_ROAD, dropna=False, sort=False).ngroup().to_numpy()
    kmh = np.full((road.max() + 1, INTERVALS), np.nan)
    kmh[road, speeds["interval"]] = speeds["speed_kmh"]
    for row in np.flatnonzero(np.isnan(kmh).any(axis=1)):
        given = np.flatnonzero(kmh[row] > 0)
        kmh[row] = np.interp(np.arange(INTERVALS), given, kmh[row, given], period=INTERVALS)
    return speeds[_ROAD].iloc[np.unique(road, return_index=True)[1]], kmh


def _store(conn: Connection, roads: pd.DataFrame, kmh: Floats, last_old: int, replace: bool) -> None:
    conn.execute("""
        CREATE TEMP TABLE incoming (id integer, way bigint, wkt text, direction smallint, kmh real[])
        ON COMMIT DROP""")
    with conn.cursor().copy("COPY incoming FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(["int4", "int8", "text", "int2", "float4[]"])
        for row, road in enumerate(roads.to_numpy(object, na_value=None)):
            copy.write_row((last_old + 1 + row, *road, kmh[row].tolist()))
    same_road = """
        USING incoming new
        WHERE new.direction IN (0, old.direction) AND coalesce(new.way, 0) = coalesce(old.osm_way_id, 0)
          AND coalesce(CASE WHEN new.way IS NULL THEN ST_AsBinary(new.wkt::geometry) END, '')
              = coalesce(CASE WHEN old.osm_way_id IS NULL THEN ST_AsBinary(old.geom) END, '')"""
    conn.execute(f"""
        ANALYZE incoming (way);
        DELETE FROM speed old {"" if replace else same_road};
        INSERT INTO speed (id, osm_way_id, direction, speed_kmh, geom)
        SELECT id, way, direction, kmh, ST_GeomFromText(wkt, 4326) FROM incoming""")
