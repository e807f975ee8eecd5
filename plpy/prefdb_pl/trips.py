"""From a track's fixes to trips with a route and a status."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from prefdb_pl import db, network
from prefdb_pl.cch import Array, record
from prefdb_pl.kernels import splitting
from prefdb_pl.kernels.matching import BEAMS, Effort, Trellis, match
from prefdb_pl.kernels.passage import follow_edges, near_roads, passage
from prefdb_pl.network import Network

MIN_LENGTH_M = 500.0
MIN_DURATION_S = 180.0
MIN_SHARE = 0.9
MAX_LABELS = 1 << 23
Trip = dict[str, Any]
_FIXES = ("first_fix", "last_fix", "started_at", "duration_s", "origin", "destination", "length_m")
_BLANK = dict.fromkeys((*_FIXES, "matched_share", "geom", "arcs", "start_m", "end_m", "seconds")) | {
    "part": 1
}


def of_tracks(ids: list[int]) -> Iterator[Trip]:
    net = network.current()
    tracks = db.query(
        "SELECT id, edges, date_part('epoch', started_at) AS started_at, ST_AsBinary(geom, 'NDR') AS wkb"
        " FROM prefdb.track WHERE id = ANY($1::int8[]) ORDER BY id",
        ids,
    )
    for track in tracks:
        if track["edges"]:
            trips = [_from_edges(net, track["edges"]) | {"started_at": track["started_at"]}]
        else:
            trips = list(of_fixes(net, track["wkb"]))
        yield from (trip | {"track_id": track["id"]} for trip in trips)


def of_fixes(net: Network, wkb: bytes | None) -> Iterator[Trip]:
    """`wkb` is a little-endian LineString M."""
    fixes = np.frombuffer(wkb, np.float64, offset=9).reshape(-1, 3) if wkb else np.empty((0, 3))
    kept = splitting.plausible(fixes)
    if len(kept) < 2 or (len(kept) == 2 and fixes[0].tobytes() == fixes[-1].tobytes()):
        yield _BLANK | {"status": "too_few_fixes"}
        return
    lon, lat, time = np.ascontiguousarray(fixes[kept].T)
    for part, (first, last) in enumerate(splitting.split(lon, lat, time) or [(0, len(kept) - 1)], 1):
        db.allow_cancel()
        trip = _from_fixes(net, lon[first : last + 1], lat[first : last + 1], time[first : last + 1])
        yield trip | {"part": part, "first_fix": int(kept[first]) + 1, "last_fix": int(kept[last]) + 1}


def _from_fixes(net: Network, lon: Array, lat: Array, time: Array) -> Trip:
    start, duration = float(time[0]), float(time[-1] - time[0])
    trip = _BLANK | {
        "started_at": start if math.isfinite(start) else None,
        "duration_s": duration if math.isfinite(duration) else None,
        "origin": [float(lon[0]), float(lat[0])],
        "destination": [float(lon[-1]), float(lat[-1])],
    }
    for beam in BEAMS:
        matched = match(net.roads, net.moves, *_matcher(net), lon, lat, beam)
        arcs, start_m, end_m, length, share, seconds = passage(
            net.roads, net.arrays["duration"], *matched, lon, lat, time
        )
        if share >= MIN_SHARE:
            break
    whole = share >= MIN_SHARE
    if length > 0:
        trip |= _route(net, arcs, start_m, end_m) | {"seconds": seconds.tolist() if len(seconds) else None}
    if not whole:
        length = splitting.length(lon, lat)
    if length < MIN_LENGTH_M:
        status = "too_short"
    elif duration < MIN_DURATION_S:
        status = "too_brief"
    elif whole:
        status = "matched"
    else:
        status = "off_map" if near_roads(net.roads, lon, lat) < MIN_SHARE else "unmatched"
    return trip | {"status": status, "length_m": length, "matched_share": share}


def _from_edges(net: Network, edges: list[str]) -> Trip:
    """A route that the user has matched is taken as it is, provided that it can be driven."""
    known = _edge_arcs(net)
    if not all(edge in known for edge in edges):
        return _BLANK | {"status": "off_map"}
    arcs = follow_edges(net.moves, np.array([known[edge] for edge in edges], np.int64))
    if not len(arcs):
        return _BLANK | {"status": "unmatched"}
    roads, length = net.roads, float(net.roads.length[arcs].sum())
    return (
        _BLANK
        | _route(net, arcs, 0.0, float(roads.length[arcs[-1]]))
        | {
            "status": "matched" if length >= MIN_LENGTH_M else "too_short",
            "length_m": length,
            "matched_share": 1.0,
            "origin": roads.point[roads.first_point[arcs[0]]].tolist(),
            "destination": roads.point[roads.first_point[arcs[-1] + 1] - 1].tolist(),
        }
    )


def _route(net: Network, arcs: Array, start_m: float, end_m: float) -> Trip:
    [line] = net.lines(np.array([0, len(arcs)]), arcs, np.array([[start_m, end_m]]))
    return {"arcs": net.arc_id[arcs].tolist(), "start_m": start_m, "end_m": end_m, "geom": line}


@functools.lru_cache(maxsize=1)
def _edge_arcs(net: Network) -> dict[str, tuple[int, int]]:
    """An edge has an arc for each direction that it allows."""
    found = db.query(
        "SELECT external_id, min(place) AS one, max(place) AS other FROM (SELECT external_id,"
        " row_number() OVER (ORDER BY id) - 1 AS place FROM prefdb.arc) arcs WHERE external_id IS NOT NULL GROUP BY 1"
    )
    return {row["external_id"]: (row["one"], row["other"]) for row in found}


@functools.lru_cache(maxsize=1)
def _matcher(net: Network) -> tuple[Effort, Trellis]:
    """Memory is only claimed as far as a trip uses it."""

    def empty(dtype: Any, size: int = MAX_LABELS) -> Array:
        return np.zeros(size, dtype)

    return record(Effort, net.arrays), Trellis(
        label_state=empty(np.uint32),
        label_before=empty(np.int32),
        label_token=empty(np.int32),
        label_cost=empty(np.float64),
        state_label=empty(np.int32, len(net.moves.state_arc)),
        arc_place=empty(np.int32, len(net.arc_id)),
        token_label=empty(np.int32),
        token_offset=empty(np.float64),
        token_cost=empty(np.float64),
        token_fix=empty(np.int32),
        token_before=empty(np.int32),
        token_strays=empty(np.int32),
        keys=empty(np.float64),
        queue=empty(np.uint32),
    )
