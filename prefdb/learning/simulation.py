"""Trips by drivers with known preferences."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

from prefdb import progress
from prefdb.database import Connection, Database, value
from prefdb.errors import PrefdbError
from prefdb.learning.trips import Array
from prefdb.payloads import encode
from prefdb.units import INTERVALS, METRES_PER_DEGREE
from prefdb.workers import Workers

DAYS, FIRST_DAY = 56, datetime(2024, 4, 1)
TYPICAL_TRIP_M, RAINY_SHARE = 5000.0, 0.3
MAX_DRIVERS, TRIPS_PER_DRIVER = 458, 50
BATCH, NOISY_BATCHES = 10_000, 40
# The most that a simulated driver may mind each feature, in seconds for a unit.
STRONGEST = {
    "duration": 2.0, "distance": 0.1, "motorway": 0.1, "rural": 0.1, "other_road": 0.2, "left_turn": 90.0,
    "right_turn": 60.0, "traffic_obstacle": 60.0, "traffic_signal": 90.0, "bridge": 200.0, "tunnel": 200.0,
}  # fmt: skip
U_TURN_S = 60.0


@dataclass(frozen=True)
class Fleet:
    """Parallel arrays, a place for each trip."""

    driver: Array
    local: Array  # seconds from the first midnight
    rain: Array
    preference: Array


def random_preferences(count: int, rng: np.random.Generator) -> list[dict[str, float]]:
    """Like those of the paper's Table 10, each minds a few features much and the others little."""
    preferences = []
    for _ in range(count):
        strength = np.where(
            rng.random(len(STRONGEST)) < 0.3, rng.uniform(0.4, 1, len(STRONGEST)), rng.uniform(0, 0.04, len(STRONGEST))
        )
        strength[0] = max(strength[0], 0.1)
        weights = dict(zip(STRONGEST, (strength * list(STRONGEST.values())).tolist(), strict=True))
        preferences.append(weights | {"u_turn": U_TURN_S + weights["left_turn"] + weights["right_turn"]})
    return preferences


def random_fleet(trips: int, preferences: int, drivers: int, by_context: bool, rng: np.random.Generator) -> Fleet:
    """Each driver has one preference or, `by_context`, also one for the evening and one for rain."""
    driver = rng.permutation(trips) % drivers
    day, hour = rng.integers(DAYS, size=trips), rng.normal(rng.choice([8, 13, 18], trips), 2) % 24
    rain = (rng.random((DAYS, 4)) < RAINY_SHARE)[day, (hour // 6).astype(int)]
    mood = np.where(rain, 2, hour >= 15) * by_context
    habits = np.column_stack([np.arange(drivers) % preferences, rng.integers(preferences, size=(drivers, 2))])
    return Fleet(driver, np.round(86400 * day + 3600 * hour), rain, habits[driver, mood])


def random_ends(conn: Connection, count: int, rng: np.random.Generator) -> Array:
    """Rows of an origin's and a destination's coordinates, on ordinary roads that all lead to each other."""
    query = """
        SELECT ST_X(middle), ST_Y(middle) FROM arc, ST_LineInterpolatePoint(geom, 0.5) middle
        WHERE connected AND NOT (restricted OR ferry) ORDER BY id"""
    points: Array = np.array(conn.execute(query, binary=True).fetchall()).reshape(-1, 2)
    if not len(points):
        raise PrefdbError("There are no open roads to drive on. Import a map first: prefdb import osm FILE")
    flat = (points * [np.cos(np.radians(points[0, 1])), 1] * METRES_PER_DEGREE).astype(np.float32)
    origin, candidates = rng.integers(len(points), size=count), rng.integers(len(points), size=(count, 8))
    apart = np.linalg.norm(flat[candidates] - flat[origin, None], axis=2)
    nearest = np.abs(np.log(apart.clip(1) / rng.lognormal(np.log(TYPICAL_TRIP_M), 0.4, (count, 1)))).argmin(axis=1)
    return np.hstack([points[origin], points[candidates[np.arange(count), nearest]]])


def payloads(
    fleet: Fleet, ends: Array, trips: Array, preferences: list[dict[str, float]], noise: float, rng: np.random.Generator
) -> Iterator[tuple[Array, bytes]]:
    """Batches of trips, each with the argument of `_simulate_routes`."""
    for number, weights in enumerate(preferences):
        own = trips[fleet.preference[trips] == number]
        for part in np.array_split(own, max(1 + len(own) // BATCH, min(NOISY_BATCHES, len(own) // 5) * (noise > 0))):
            if len(part):
                interval = (fleet.local[part] % 86400 * INTERVALS // 86400).astype(np.int64)
                known = {"features": list(weights), "weights": list(weights.values())}
                yield (part, encode(**known, ends=ends[part], interval=interval, noise=noise, seed=rng.integers(2**62)))


def simulate(
    db: Database, trips: int, preferences: int | list[dict[str, float]], seed: int = 0, drivers: int | None = None,
    by_context: bool = False, noise: float = 0.0,
) -> dict[str, Any]:  # fmt: skip
    """Replace any earlier simulated trips. With `drivers=0` trips have no driver, as in section 5.5."""
    rng = np.random.default_rng(seed)
    known = random_preferences(preferences, rng) if isinstance(preferences, int) else preferences
    drivers = min(max(trips // TRIPS_PER_DRIVER, len(known)), MAX_DRIVERS, trips) if drivers is None else drivers
    fleet = random_fleet(trips, len(known), drivers or trips, by_context, rng)
    with db.writer() as conn, Workers(db) as workers:
        ends = random_ends(conn, trips, rng)
        with conn.transaction():
            conn.execute("""
                DELETE FROM trip_route WHERE trip_id IN (SELECT id FROM trip WHERE simulated);
                DELETE FROM trip WHERE simulated; DELETE FROM simulated_preference""")
            conn.cursor().executemany(
                "INSERT INTO simulated_preference VALUES (%s, %s, %s)",
                [(number, *weight) for number, weights in enumerate(known) for weight in weights.items()],
            )
        ids = np.array(
            value(
                conn,
                "SELECT array_agg(nextval(pg_get_serial_sequence('trip', 'id'))) FROM generate_series(1, %s)",
                trips,
            )
        )
        zone = value(conn, "SELECT timezone FROM map")

        def drive(worker: Connection, batch: tuple[Array, bytes]) -> list[int]:
            part, payload = batch
            names = [f"simulated-{driver + 1}" if drivers else None for driver in fleet.driver[part].tolist()]
            given = (ids[part].tolist(), names, fleet.local[part].tolist(), fleet.rain[part].tolist())
            return value(worker, _STORE, *given, payload, FIRST_DAY, zone, int(fleet.preference[part[0]])) or []

        missing = np.arange(trips)
        for _ in range(20):  # ends on different islands, or on one arc, are drawn again
            batches = list(payloads(fleet, ends, missing, known, noise, rng))
            done = progress.track(
                workers.map(drive, batches), None if len(missing) < trips else "Driving", len(batches)
            )
            missing = missing[~np.isin(ids[missing], [trip for stored in done for trip in stored])]
            if not len(missing):
                break
            ends[missing] = random_ends(conn, len(missing), rng)
        conn.execute("SELECT _analyze('trip (status, driver, started_at, simulated), trip_route (trip_id)')")
    return {"trips": trips - len(missing), "drivers": drivers, "preferences": len(known)}


_STORE = """
    WITH driven AS MATERIALIZED (
        SELECT *, ST_GeomFromEWKB(line) AS geom
        FROM unnest(%b::int8[], %b::text[], %b::float8[], %b::bool[]) WITH ORDINALITY asked (id, driver, local, rain, number)
        JOIN _simulate_routes(%b) ON place + 1 = number
    ), trips AS (
        INSERT INTO trip (id, driver, started_at, duration_s, length_m, status, matched_share, simulated,
                          true_preference, weather, origin, destination, geom)
        SELECT id, driver, (%s::timestamp + local * interval '1 s') AT TIME ZONE %s, duration_s, length_m, 'matched', 1,
               true, %s, CASE WHEN rain THEN 'rain' ELSE 'clear' END, ST_StartPoint(geom), ST_EndPoint(geom), geom
        FROM driven
    ), routes AS (
        INSERT INTO trip_route (trip_id, arcs, start_m, end_m) SELECT id, arcs, start_m, end_m FROM driven
    )
    SELECT array_agg(id) FROM driven"""
