"""The off-road part of the demo: on generated terrain, a dry-day and a wet-day route learned from tracks."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from prefdb import progress
from prefdb.database import Database, rows
from prefdb.network import GENERATED_AREA as AREA
from prefdb.readers.options import ReadOptions
from prefdb.terrain import simulation, training
from prefdb.terrain.areas import drop_area, find_area, list_areas
from prefdb.terrain.grid import Grid
from prefdb.terrain.importing import Sources, import_area
from prefdb.terrain.legs import Selection
from prefdb.terrain.track_import import import_tracks

_TRACKS = 300
_DAYS = {"dry": 0.0, "wet": 6.0}  # millimetres of rain
_ENDS = np.array([[15, 145], [140, 20]])  # columns, then rows


def terrain_demo(db: Database) -> dict[str, Any]:
    """Leaves the area `AREA` in the database, and touches no other area, nor the table of weather."""
    with db.writer() as conn:
        if AREA in (area["area"] for area in list_areas(conn)):
            drop_area(conn, AREA)
    progress.say(f"Generating terrain, and {_TRACKS} tracks of simulated walkers who keep off the grass in rain")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sources = Sources(*simulation.generate_terrain(folder))
        tracks, weather = simulation.simulate(db, sources, simulation.TRUE_COSTS, folder, _TRACKS)
        import_area(db, AREA, sources)
        import_tracks(db, AREA, [tracks], ReadOptions(), weather)
    training.train(db, AREA, Selection())
    query = """
        SELECT status, distance_m, climb_m, cost,
               (SELECT coalesce(sum(distance_m) FILTER (WHERE class LIKE 'grass%%'), 0) / sum(distance_m)
                FROM explain_terrain_route(area, origin, destination, precipitation_mm => rain)) AS share_on_grass
        FROM (VALUES (%s, %s::float8, ST_Point(%s, %s), ST_Point(%s, %s))) asked (area, rain, origin, destination),
             terrain_route_summary(area, origin, destination, precipitation_mm => rain)"""
    with db.connect() as conn:
        lon_a, lat_a, lon_b, lat_b = (
            np.ravel(Grid.stored(find_area(conn, AREA)).lonlat_of(*_ENDS), "F").round(4).tolist()
        )
        routes = {day: rows(conn, query, AREA, rain, lon_a, lat_a, lon_b, lat_b)[0] for day, rain in _DAYS.items()}
    ends = f"ST_Point({lon_a}, {lat_a}), ST_Point({lon_b}, {lat_b})"
    return {"area": AREA, "routes": routes, "query": f"SELECT terrain_route('{AREA}', {ends}, precipitation_mm => 6);"}
