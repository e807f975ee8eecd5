"""What follows from a change of map, and what other imports need to know of it."""

from dataclasses import replace

from prefdb import progress
from prefdb.database import Connection, Database, value
from prefdb.errors import PrefdbError
from prefdb.readers.options import ReadOptions
from prefdb.terrain.areas import drop_area

GENERATED_TOWN = "generated-town.osm.pbf"
GENERATED_AREA = "demo (generated)"


def after_map_import(conn: Connection) -> None:
    """Runs in the import's transaction, so no route ever sees a hierarchy of another map."""
    _drop_demo_trips(conn)
    with progress.step("Building the routing hierarchy"):
        conn.execute("SELECT _analyze('arc (id, osm_way_id, road_class, geom), turn (id, from_arc, to_arc)')")
        conn.execute("SELECT _build_hierarchy(), _build_features(), _attach_speeds(), _unmatch_trips()")
        conn.execute("UPDATE closure SET arcs = NULL")  # its trigger finds them again


def on_map(conn: Connection, options: ReadOptions) -> ReadOptions:
    """Add the map's zone and extent to what the user said about a file."""
    found = conn.execute(
        "SELECT timezone, ST_XMin(bounds), ST_YMin(bounds), ST_XMax(bounds), ST_YMax(bounds) FROM map"
    ).fetchone()
    if not found:
        raise PrefdbError("There is no map yet. Import one first: prefdb import osm FILE")
    return replace(options, timezone=found[0], bounds=found[1:])


def on_any_map(db: Database | None, options: ReadOptions) -> ReadOptions:
    """The same for a command that needs no roads. Without real ones, the zone is that of the terrain."""
    if not db:
        return options
    with db.connect() as conn:
        if value(conn, "SELECT NOT (is_demo AND source = %s) FROM map", GENERATED_TOWN):
            return on_map(conn, options)
        zones = value(conn, "SELECT array_agg(DISTINCT timezone) FROM terrain_area") or []
    return replace(options, timezone=zones[0]) if len(zones) == 1 else options


def leave_demo(conn: Connection) -> None:
    """Real data replaces the demo's. A real map that the demo was given stays."""
    if value(conn, "SELECT is_demo AND source = %s FROM map", GENERATED_TOWN):
        raise PrefdbError("The only map is the demo's generated town. Import yours first: prefdb import osm FILE")
    _drop_demo_trips(conn)
    conn.execute("UPDATE map SET is_demo = false WHERE is_demo")


def _drop_demo_trips(conn: Connection) -> None:
    if conn.execute("DELETE FROM track WHERE is_demo").rowcount:
        if value(conn, "SELECT 1 FROM terrain_area WHERE name = %s", GENERATED_AREA):
            drop_area(conn, GENERATED_AREA)
        conn.execute("DELETE FROM model WHERE area IS NULL; DELETE FROM experiment; DELETE FROM skipped_row")
