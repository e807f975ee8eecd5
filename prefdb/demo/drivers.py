"""Simulated drivers, and the GPS file that their cars would write."""

import csv
from datetime import timedelta
from pathlib import Path

import numpy as np
import shapely

from prefdb.database import Connection
from prefdb.learning import simulation
from prefdb.units import METRES_PER_DEGREE

STYLES: dict[str, dict[str, float]] = {
    "likes the motorway": {"duration": 1, "rural": 0.05, "other_road": 0.2, "traffic_signal": 15, "u_turn": 90},
    "takes the short way": {"distance": 0.1, "duration": 0.1, "left_turn": 3, "right_turn": 2, "u_turn": 60},
    "shuns lights and left turns": {
        "duration": 1,
        "left_turn": 40,
        "right_turn": 5,
        "traffic_signal": 60,
        "u_turn": 120,
    },
}
# All keep out of the centre. The model has no such feature, so it must learn those roads one by one.
SHARED = {"centre": 0.25}
CENTRE = "arc.length_m * ST_DWithin(arc.geom, (SELECT ST_Centroid(bounds) FROM map), 0.008)::int"
NAMES = ("anna", "ben", "carla", "dev", "elif", "finn", "greta", "hugo", "ines", "jon", "kira", "leo")
TRIPS, MISJUDGEMENT = 600, 0.1
FIX_INTERVAL_S, GPS_ERROR_M = 5, 4.0
SLOWER = 1.7  # than the speed limits


def write_trips(conn: Connection, path: Path) -> Path:
    rng = np.random.default_rng(0)
    fleet = simulation.random_fleet(TRIPS, len(STYLES), len(NAMES), False, rng)
    ends = simulation.random_ends(conn, TRIPS, rng)
    preferences = [{name: float(weight) for name, weight in style.items()} | SHARED for style in STYLES.values()]
    with path.open("w", newline="") as file, conn.transaction(force_rollback=True):
        conn.execute("SELECT add_feature('centre', %s)", [CENTRE])
        writer = csv.writer(file)
        writer.writerow(["trip_id", "driver", "time", "lon", "lat"])
        for trips, payload in simulation.payloads(fleet, ends, np.arange(TRIPS), preferences, MISJUDGEMENT, rng):
            for place, seconds, line in conn.execute(
                "SELECT place, duration_s, line FROM _simulate_routes(%b)", [payload]
            ):
                trip, duration = trips[place], SLOWER * seconds
                times = np.append(np.arange(0, duration, FIX_INTERVAL_S), duration)
                fixes = shapely.get_coordinates(
                    shapely.line_interpolate_point(shapely.from_wkb(line), times / duration, normalized=True)
                )
                fixes += rng.normal(0, GPS_ERROR_M / METRES_PER_DEGREE, fixes.shape) / [
                    np.cos(np.radians(fixes[0, 1])),
                    1,
                ]
                for second, (lon, lat) in zip(times.tolist(), fixes.round(6).tolist(), strict=True):
                    moment = simulation.FIRST_DAY + timedelta(seconds=round(fleet.local[trip] + second))
                    writer.writerow([trip + 1, NAMES[fleet.driver[trip]], moment.isoformat(), lon, lat])
    return path
