"""The user's own edges: which column means what, and what each row says about its road."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from prefdb.errors import PrefdbError
from prefdb.readers import queries
from prefdb.readers.columns import GEOMETRY, TRACKS, Schema, unit_of
from prefdb.readers.options import Reading, ReadOptions
from prefdb.readers.table import Table, load_table, open_table, to_numbers
from prefdb.roads.speeds import CLASS_SPEED, speed
from prefdb.roads.tags import ACCESS, Access, Side, describe

_END = "(node|vertex)?(id)?"
# Roles that mean what the OpenStreetMap key of the same name does.
TAG_ROLES = {
    "highway": "roadclass fclass class roadtype",
    "maxspeed": "speedlimit(kmh|kph|mph)? (max)?speed(kmh|kph|mph|forward)? kmh kph mph",
    **dict.fromkeys(["lanes", "junction", "access", "bridge", "tunnel", "surface", "toll", "lit", "ref"], ""),
}
EDGES = Schema(
    {
        "edge_id": "(link|arc|segment|n|e)id id gid (ogc)?fid objectid",
        "source": f"(source|from|start){_END} u fnode",
        "target": f"(target|to|end){_END} v tnode",
        "geom": GEOMETRY + " geomway",
        "cost": "",
        "reverse_cost": "rcost",
        "oneway": "isoneway",
        "length_m": "length",
        "duration_s": "costs traveltimes? duration",
        "reverse_duration_s": "reversecosts",
        "name": "(street|road|osm)name street",
        "osm_way_id": "osmid",
        **TAG_ROLES,
    },
    needs=[("geom",), ("source", "target")],
)
NODES = Schema(
    {
        "node_id": "(node|vertex|osm)id id node",
        "lon": TRACKS.roles["lon"],
        "lat": TRACKS.roles["lat"],
        "geom": GEOMETRY,
    },
    needs=[("node_id", "lon", "lat"), ("node_id", "geom")],
)
_TRUE, _FALSE = ["yes", "y", "true", "t", "1"], ["no", "n", "false", "f", "0"]
# (forward, backward). 2 and 3 are osm2pgrouting's; FT and TF are ArcGIS's.
ONEWAY = {
    **dict.fromkeys([*_TRUE, "ft", "forward"], (True, False)),
    **dict.fromkeys(["-1", "tf", "reverse", "reversed", "backward"], (False, True)),
    **dict.fromkeys([*_FALSE, "", "2", "b", "both", "unknown", "alternating"], (True, True)),
    **dict.fromkeys(["3", "reversible"], (False, False)),
}


def open_tables(
    url: str, source: str, nodes: str | None, options: ReadOptions, reading: Reading
) -> tuple[Table, Table | None]:
    """The edges and nodes, each from a file, a table or a query."""
    named = {"edge_id" if role == "id" else role: name for role, name in options.columns.items()}
    of_nodes: dict[str, str] = {role: named.pop(role) for role in ("node_id", "lon", "lat") if role in named}
    edges = _open(url, source, EDGES, replace(options, columns=named), reading)
    if not nodes and "geom" not in edges:
        raise PrefdbError(f"{edges.source.name} has no geometry. Give --nodes FILE, or --column geom=NAME.")
    if not nodes or "geom" in edges:
        return edges, None
    return edges, _open(url, nodes, NODES, replace(options, columns=of_nodes, layer=None), reading)


def _open(url: str, source: str, schema: Schema, options: ReadOptions, reading: Reading) -> Table:
    if not queries.is_query(source) and Path(source).exists():
        return open_table(Path(source), schema, options, reading)
    return load_table(queries.export(url, source), schema, options, reading)


def identifiers(table: Table, role: str) -> pd.Series:
    """Ids as text. A spreadsheet's 7.0 is 7."""
    return table.text(role).str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)


def directions(table: Table) -> tuple[np.ndarray, np.ndarray | None]:
    """Whether each row is open forward, and backward; None if the table does not say."""
    forward = np.ones(len(table.frame), bool)
    backward = forward.copy() if "oneway" in table or "reverse_cost" in table else None
    if "cost" in table:
        forward = table.numbers("cost") >= 0
        backward = np.zeros_like(forward) if backward is None else backward
    if "reverse_cost" in table:
        backward = table.numbers("reverse_cost") >= 0
    elif "oneway" in table:
        words = identifiers(table, "oneway").str.lower().fillna("")
        meaning = ONEWAY
        if words.isin(["ft", "tf"]).any():
            meaning = ONEWAY | {"n": (False, False)}
        elif (words == "b").any():  # Geofabrik's: both, from, to
            meaning = ONEWAY | {"f": (True, False), "t": (False, True)}
        if (unknown := ~words.isin(meaning).to_numpy()).any():
            raise table.error("oneway", unknown, "is not yes, no or -1. Correct it, or use --column oneway=NAME.")
        ahead, backward = np.array([meaning[word] for word in words]).T
        forward &= ahead
    return forward, backward


def attributes(table: Table, two_way: np.ndarray) -> dict[str, np.ndarray]:
    """The fields of `Side` for each row, with its name and ids."""
    frame = pd.DataFrame({role: identifiers(table, role).fillna("") for role in TAG_ROLES if role in table})
    if "maxspeed" in table:
        unit = " mph" if unit_of(table.source.columns["maxspeed"], ["mph"]) else ""
        number = to_numbers(frame["maxspeed"])
        frame["maxspeed"] = frame["maxspeed"].mask(number > 0, [f"{value:g}{unit}" for value in number])
    frame["two_way"] = two_way
    kind = frame.groupby(list(frame), sort=False).ngroup().to_numpy()
    sides = [_side(row.pop("two_way"), row) for row in frame.drop_duplicates().to_dict("records")]
    columns = {name: np.array([side[at] for side in sides], object)[kind] for at, name in enumerate(Side._fields)}
    way = identifiers(table, "osm_way_id")
    columns["osm_way_id"] = way.where(way.str.fullmatch(r"\d{1,18}")).astype("Int64").to_numpy(object, na_value=None)
    columns["external_id"] = identifiers(table, "edge_id").to_numpy(object, na_value=None)
    columns["name"] = table.text("name").to_numpy(object, na_value=None)
    return columns


def _side(two_way: bool, row: dict[str, str]) -> Side:
    tags = {key: value.lower() if key != "ref" else value for key, value in row.items() if value}
    for key in tags.keys() & {"bridge", "tunnel", "toll", "lit"}:
        tags[key] = "no" if tags[key] in _FALSE else "yes" if tags[key] in _TRUE else tags[key]
    # OSMnx lists the classes of the ways that it merged into one edge.
    given = tags.get("highway", "road")
    road_class = next((word for word in re.findall(r"\w+", given) if word in CLASS_SPEED), given)
    lanes = tags.get("lanes", "")
    return describe(
        tags,
        road_class,
        speed(tags, road_class, "forward")[0],
        max(1, int(lanes) // (1 + two_way)) if lanes.isdecimal() and len(lanes) <= 2 else None,
        min(ACCESS.get(tags.get("access", ""), Access.OPEN), Access.RESTRICTED),
    )
