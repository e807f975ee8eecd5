"""The demo: the ordinary commands, run on generated data wherever the user gives none."""

import tempfile
from pathlib import Path
from typing import Any

from psycopg import sql
from psycopg.conninfo import make_conninfo

from prefdb import progress, schema
from prefdb.database import Connection, Database, rows, value
from prefdb.demo import drivers, terrain, town
from prefdb.errors import PrefdbError
from prefdb.learning import evaluation, training
from prefdb.learning.settings import Settings
from prefdb.network import GENERATED_AREA, GENERATED_TOWN
from prefdb.readers.options import ReadOptions
from prefdb.report import write_report
from prefdb.roads.importing import import_osm
from prefdb.trips.importing import import_trips

OWN_DATABASE = "prefdb_demo"


def run(given: Database, osm: Path | None, trips: Path | None, report: Path) -> dict[str, Any]:
    db = place(given)
    with tempfile.TemporaryDirectory() as folder:
        if not osm:
            progress.say("Generating a town, as no --osm is given")
        roads = import_osm(db, osm or town.write_town(Path(folder, GENERATED_TOWN)), is_demo=True)
        if not trips:
            progress.say(f"Simulating {len(drivers.NAMES)} drivers and their GPS, as no --trips is given")
            with db.connect() as conn:
                simulated = drivers.write_trips(conn, Path(folder, "simulated-trips.csv"))
        imported = import_trips(db, [trips or simulated], ReadOptions(), is_demo=True)
    model = training.train(db, Settings())
    scores = evaluation.evaluate(db, Settings())
    with db.connect() as conn:
        example = _example(conn)
    off_road = terrain.terrain_demo(db)
    write_report(db, report)
    return {
        "map": f"{osm or 'generated'}, {roads['arcs']:,} arcs",
        "trips": f"{trips or 'simulated'}, {imported['matched']:,} of {imported['trips']:,} matched",
        "clusters": model["clusters"],
        "methods": scores["methods"],
        **example,
        "off_road": off_road,
        "report": report,
        "database": db.url if db is not given else None,
    }


def place(db: Database) -> Database:
    """The database itself if it holds nothing of the user's, else one of the demo's own beside it."""
    with db.connect() as conn:
        own_data = """
            SELECT EXISTS (SELECT FROM map WHERE NOT is_demo) OR EXISTS (SELECT FROM track WHERE NOT is_demo)
                OR EXISTS (SELECT FROM trip WHERE simulated) OR EXISTS (SELECT FROM terrain_area WHERE name <> %s)
                OR EXISTS (SELECT FROM weather) OR EXISTS (SELECT FROM speed)"""
        if not value(conn, own_data, GENERATED_AREA):
            return db
        if conn.info.dbname == OWN_DATABASE:
            raise PrefdbError(
                f"The database {OWN_DATABASE} holds data of yours. Run the demo with another PREFDB_HOME."
            )
        progress.say(f"Your data stays as it is: the demo uses the database {OWN_DATABASE}")
        if not value(conn, "SELECT 1 FROM pg_database WHERE datname = %s", OWN_DATABASE):
            conn.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(OWN_DATABASE)))
    beside = Database(db.home.url(OWN_DATABASE) if db.home else make_conninfo(db.url, dbname=OWN_DATABASE), db.home)
    if not beside.is_current():
        schema.install(beside)
    return place(beside)


def _example(conn: Connection) -> dict[str, Any]:
    """Of some trips' ends, those for which two drivers get the most different routes."""
    query = """
        WITH ends AS (
            SELECT id, ST_SnapToGrid(origin, 1e-4) AS origin, ST_SnapToGrid(destination, 1e-4) AS destination
            FROM trip WHERE status = 'matched' ORDER BY id LIMIT 20
        ), driver AS (
            SELECT driver FROM model_driver JOIN model ON id = model_id WHERE published ORDER BY driver LIMIT 6
        ), route AS MATERIALIZED (
            SELECT * FROM ends, (TABLE driver UNION ALL SELECT NULL) drivers,
                          personal_route_summary(driver, origin, destination)
            WHERE status = 'ok'
        ), pair AS (
            SELECT one.id, ARRAY[one.driver, other.driver] AS drivers
            FROM route one JOIN route other ON other.id = one.id AND one.driver < other.driver
            ORDER BY ST_HausdorffDistance(one.geom, other.geom) DESC, one.id, one.driver, other.driver LIMIT 1
        )
        SELECT driver, preference_used, round(distance_m) AS distance_m, round(duration_s) AS duration_s,
               format('SELECT ST_AsText(personal_route(%L, ST_Point(%s, %s), ST_Point(%s, %s)));', driver,
                      ST_X(origin)::numeric, ST_Y(origin)::numeric, ST_X(destination)::numeric, ST_Y(destination)::numeric) AS query
        FROM route LEFT JOIN pair ON true
        WHERE pair.id IS NULL OR route.id = pair.id AND driver = ANY(drivers)
        ORDER BY route.id, driver LIMIT 2"""
    routes = rows(conn, query)
    queries = [route.pop("query") for route in routes]
    return {"same_ends_two_drivers": routes, "queries": queries}
