"""From the road tables to the arrays that kernels search."""

import numpy as np

from prefdb_pl import bundles, cch, checks, db, effort
from prefdb_pl.cch import Array
from prefdb_pl.kernels.groups import group
from prefdb_pl.kernels.pricing import INTERVALS
from prefdb_pl.kernels.roads import METRES_PER_DEGREE
from prefdb_pl.kernels.snapping import grid_entries
from prefdb_pl.packing import Arrays

_WKB_HEADER = 9


def build() -> None:
    classes = db.value("SELECT array_agg(DISTINCT road_class) FROM prefdb.arc")
    arcs = db.records(
        "prefdb.arc ORDER BY id",
        {
            "id": ("int4", "id"),
            "twin": ("int4", "coalesce(twin, 0)"),
            "points": ("int4", "ST_NPoints(geom)"),
            "road_class": ("int4", "array_position($1::text[], road_class) - 1"),
            "length": ("float4", "length_m"),
            "duration": ("float4", "duration_s"),
            "connected": ("bool", "connected"),
            "restricted": ("bool", "restricted"),
            "ferry": ("bool", "ferry"),
        },
        classes,
    )
    arrays = {"arc_id": arcs["id"], "classes": np.array(classes, str)}
    arrays |= {name: arcs[name] for name in ("road_class", "duration", "length", "connected", "restricted")}
    arrays |= _lines(arcs)
    checks.lines(arcs, arrays)
    arrays |= _grid(arcs, arrays)
    arrays |= _moves(arcs)
    road = np.maximum(arrays["twin"], np.arange(len(arcs)))[arrays["state_arc"]]
    try:
        arrays |= cch.build(len(road), arrays["tail"], arrays["head"], road)
    except cch.TooDenseError as error:
        db.fail(str(error), "Import a smaller area.", db.LIMIT_EXCEEDED)
    bundles.save("roads", arrays)


def _lines(arcs: Array) -> Arrays:
    first = np.append(0, np.cumsum(arcs["points"]))
    packed = db.joined(f"substr(ST_AsBinary(geom, 'XDR'), {_WKB_HEADER + 1})", "prefdb.arc ORDER BY id")
    point = db.column(packed, np.float64).reshape(-1, 2)
    point_arc = np.repeat(np.arange(len(arcs), dtype=np.uint32), arcs["points"])
    east, north = np.diff(point, axis=0, prepend=point[:1]).T
    stride = np.hypot(east * np.cos(np.radians(point[:, 1])), north) * METRES_PER_DEGREE
    stride[first[:-1]] = 0
    offset = np.cumsum(stride)
    offset -= offset[first[:-1]][point_arc]
    # Scaled to the table's length, which is measured on the spheroid or given by the user.
    offset *= (arcs["length"] / np.maximum(offset[first[1:] - 1], 1e-9))[point_arc]
    offset[first[1:] - 1] = arcs["length"]
    return {
        "first_point": first.astype(np.uint32),
        "point": point,
        "offset": offset.astype(np.float32),
        "point_arc": point_arc,
        "twin": np.where(arcs["twin"] > 0, np.searchsorted(arcs["id"], arcs["twin"]), -1).astype(np.int32),
    }


def _grid(arcs: Array, lines: Arrays) -> Arrays:
    listed = ~arcs["ferry"] & (lines["twin"] < np.arange(len(arcs)))
    starts = listed[lines["point_arc"]]
    starts[lines["first_point"][1:] - 1] = False
    buckets = 2 << int(starts.sum()).bit_length()
    entries = np.sort(grid_entries(lines["point"], np.flatnonzero(starts), buckets))
    entries = entries[np.diff(entries, prepend=-1) > 0]
    return {"first_cell": group(entries >> 32, buckets)[0], "cell_point": entries.astype(np.uint32)}


def _moves(arcs: Array) -> Arrays:
    extra = db.records("prefdb.state ORDER BY arc_id, id", {"id": ("int4", "id"), "arc": ("int4", "arc_id")})
    turns = db.records(
        "prefdb.turn ORDER BY id",
        {"id": ("int4", "id"), "restricted": ("bool", "enters_restricted"), "effort": ("float4", effort.PER_TURN)},
    )
    moves = db.records(
        "prefdb.transition", {"turn": ("int4", "turn_id"), "tail": ("int4", "from_state"), "head": ("int4", "to_state")}
    )
    state_id = np.append(arcs["id"], extra["id"])
    by_id = np.argsort(state_id)
    tail, head = (by_id[np.searchsorted(state_id[by_id], moves[end])] for end in ("tail", "head"))
    order = np.lexsort((head, tail))
    turn = np.searchsorted(turns["id"], moves["turn"][order])
    extra_arc = np.searchsorted(arcs["id"], extra["arc"])
    checks.indexes("a state's arc", extra_arc, len(arcs))
    checks.amounts("a turn", turns["effort"])
    return {
        "state_id": state_id,
        "state_arc": np.append(np.arange(len(arcs)), extra_arc).astype(np.uint32),
        "first_extra": group(extra_arc, len(arcs))[0] + np.uint32(len(arcs)),
        "first_move": group(tail, len(state_id))[0],
        "tail": tail[order].astype(np.uint32),
        "head": head[order].astype(np.uint32),
        "surcharged": turns["restricted"][turn],
        "turn_id": turns["id"],
        "move_turn": turn.astype(np.uint32),
        "per_metre": effort.per_metre(arcs["length"], arcs["duration"]),
        "per_move": turns["effort"][turn],
    }


def build_features() -> None:
    """Arc features come first, and duration is the first of those."""
    names, arrays = [], {}
    for scope in ("arc", "turn"):
        found = db.query('SELECT name, "values" FROM prefdb.feature_values($1::text)', scope)
        values = [db.column(row["values"], np.float32) for row in found]
        for row, column in zip(found, values, strict=True):
            if not ((column >= 0) & (column < np.inf)).all():
                db.fail(f'feature "{row["name"]}" is negative or not finite somewhere', "Change its expression.")
        names += [row["name"] for row in found]
        arrays[f"{scope}_features"] = np.column_stack(values)
    if names[0] != "duration":
        db.fail('the first feature must be "duration"', "Restore its row of the table feature.")
    bundles.save("features", arrays | {"feature_names": np.array(names, str)})


def build_speed_map() -> None:
    roads = "prefdb.speed WHERE id IN (SELECT speed_id FROM prefdb.arc_speed) ORDER BY id"
    ids = db.records(roads, {"id": ("int4", "id")})["id"]
    attached = db.records(
        "prefdb.arc_speed ORDER BY arc_id", {"arc": ("int4", "arc_id"), "speed": ("int4", "speed_id")}
    )
    arrays = {
        "speed_arc_id": attached["arc"],
        "speed_row": np.searchsorted(ids, attached["speed"]),
        "speed_kmh": db.elements("speed_kmh", roads, np.float32).reshape(len(ids), INTERVALS),
    }
    bundles.save("speeds", arrays)
