"""A whole import: read, store, and make ready to route on."""

from pathlib import Path
from typing import Any

from prefdb import network, progress
from prefdb.database import Database
from prefdb.roads.graph import Roads
from prefdb.roads.load import load_roads
from prefdb.roads.osm import read_osm
from prefdb.trips.matching import match_again


def import_osm(db: Database, path: Path, timezone: str | None = None, is_demo: bool = False) -> dict[str, Any]:
    with progress.step(f"Reading {path}"):
        roads = read_osm(path)
    return import_roads(db, roads, path.name, timezone, is_demo)


def import_roads(
    db: Database, roads: Roads, source: str, timezone: str | None = None, is_demo: bool = False
) -> dict[str, Any]:
    with db.writer() as conn:
        with conn.transaction():
            with progress.step("Building the line graph"):
                summary = load_roads(conn, roads, source, timezone, is_demo)
            network.after_map_import(conn)
        return summary | match_again(db, conn)
