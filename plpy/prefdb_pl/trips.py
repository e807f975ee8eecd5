"""From a track's fixes to trips with a route and a status."""

import functools
import math
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from prefdb_pl import checks, db, network
from prefdb_pl.cch import Array, record
from prefdb_pl.kernels import splitting
from prefdb_pl.kernels.matching import BEAMS, Effort, follow
from prefdb_pl.kernels.passage import follow_edges, near_roads, passage
from prefdb_pl.kernels.trellis import Trellis, new_trellis
from prefdb_pl.network import Network

MIN_LENGTH_M = 500.0
MIN_DURATION_S = 180.0
MIN_SHARE = 0.9
MAX_GIVEN_FIXES = 200_000
_LINESTRING_M = 2002
Trip = dict[str, Any]
Match = tuple[Array, Array, Array, Array]
_FIXES = ("first_fix", "last_fix", "started_at", "duration_s", "origin", "destination", "length_m")
_BLANK = dict.fromkeys((*_FIXES, "matched_share", "geom", "arcs", "start_m", "end_m")) | {"part": 1}


def of_tracks(ids: list[int]) -> Iterator[Trip]:
    net = network.current()
    for track_id in ids:
        [track] = db.query(
            "SELECT edges, ST_AsBinary(prefdb.geom(track), 'NDR') AS wkb FROM prefdb.track WHERE id = $1::int8",
            track_id,
        )
        fixes = _fixes(track["wkb"])
        checks.require(splitting.check(fixes)[0], f"the fixes of track {track_id}")
        found = [_from_edges(net, track["edges"])] if track["edges"] else _cut(net, fixes)
        for trip in found:
            # PL/Python passes numbers as text, and short ones are far quicker to print.
            seconds = np.round(trip.get("seconds", []), 3).tolist() or None
            yield trip | {"track_id": track_id, "seconds": seconds}


def of_line(wkb: bytes | None) -> Iterator[Trip]:
    return _cut(network.current(), _given_fixes(wkb))


def line_to_store(wkb: bytes | None) -> bytes | None:
    fixes = _given_fixes(wkb)
    if not len(fixes):
        return None
    fixes = np.nan_to_num(fixes if len(fixes) > 1 else fixes.repeat(2, axis=0), nan=-1)
    return struct.pack("<BII", 1, _LINESTRING_M, len(fixes)) + fixes.tobytes()


def _fixes(wkb: bytes | None, earliest: float = 0) -> Array:
    """Rows of longitude, latitude and time (NaN if unknown) from a little-endian LineString M."""
    fixes = np.frombuffer(wkb, np.float64, offset=9).reshape(-1, 3).copy() if wkb else np.empty((0, 3))
    fixes[fixes[:, 2] < earliest, 2] = np.nan
    return fixes


def _given_fixes(wkb: bytes | None) -> Array:
    """Those of a caller's line. A small M is some other measure than Unix seconds."""
    fixes = _fixes(wkb, 1e8)
    if len(fixes) > MAX_GIVEN_FIXES:
        db.fail(
            f"the track has {len(fixes)} points; the limit is {MAX_GIVEN_FIXES}",
            "Pass it in parts, or use: prefdb import trips --query",
            db.LIMIT_EXCEEDED,
        )
    on_earth, ordered, latest = splitting.check(fixes)
    if not on_earth:
        db.fail("the track has a point that is no longitude and latitude", "Give it its SRID with ST_SetSRID.")
    if latest > 1e11:
        db.fail(f"the track's M value {latest:.0f} is not in Unix seconds", "Use extract(epoch FROM time).")
    if not ordered:
        db.fail("the track's times go backwards", "Build it with ST_MakeLine(point ORDER BY time).")
    return fixes


def _cut(net: Network, fixes: Array) -> Iterator[Trip]:
    kept, (lon, lat, time), spans = splitting.cut(fixes)
    if len(kept) < 2 or (len(kept) == 2 and fixes[0].tobytes() == fixes[-1].tobytes()):
        yield _BLANK | {"status": "too_few_fixes"}
        return
    for part, (first, last) in enumerate(spans or [(0, len(kept) - 1)], 1):
        trip = _from_fixes(net, lon[first : last + 1], lat[first : last + 1], time[first : last + 1])
        yield trip | {"part": part, "first_fix": int(kept[first]) + 1, "last_fix": int(kept[last]) + 1}


def _from_fixes(net: Network, lon: Array, lat: Array, time: Array) -> Trip:
    start, duration = float(np.fmin.reduce(time)), float(time[-1] - time[0])
    trip = _BLANK | {
        "started_at": start if math.isfinite(start) else None,
        "duration_s": duration if math.isfinite(duration) else None,
        "origin": [float(lon[0]), float(lat[0])],
        "destination": [float(lon[-1]), float(lat[-1])],
    }
    fixes = splitting.spaced(lon, lat)
    for beam in BEAMS:
        matched = _longest_match(net, lon, lat, fixes, beam)
        arcs, start_m, end_m, length, share, seconds = passage(
            net.roads, net.arrays["duration"], *matched, lon, lat, time
        )
        whole = share >= MIN_SHARE
        on_map = whole or near_roads(net.roads, lon, lat) >= MIN_SHARE
        if whole or not on_map:
            break
    if length > 0:
        trip |= _route(net, arcs, start_m, end_m) | {"seconds": seconds}
    if not whole:
        length = splitting.length(lon, lat, fixes)
    if length < MIN_LENGTH_M:
        status = "too_short"
    elif duration < MIN_DURATION_S:
        status = "too_brief"
    elif whole:
        status = "matched"
    else:
        status = "unmatched" if on_map else "off_map"
    return trip | {"status": status, "length_m": length, "matched_share": share}


def _longest_match(net: Network, lon: Array, lat: Array, fixes: Array, beam: float) -> Match:
    """Of the unbroken matches, the one that spans most fixes."""
    longest, span = None, -1
    while len(fixes) and fixes[-1] - fixes[0] > span:
        done, saved = False, np.zeros(6)
        while not done:
            db.allow_cancel()
            done, match = follow(net.roads, net.moves, *_matcher(net), lon, lat, fixes, beam, saved)
        used = match[1]
        if not len(used):
            break
        if used[-1] - used[0] > span:
            longest, span = match, used[-1] - used[0]
        fixes = fixes[fixes.searchsorted(used[-1], "right") :]
    return longest or match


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
    return record(Effort, net.arrays), new_trellis(len(net.moves.state_arc), len(net.arc_id))
