"""Matched trips as arrays."""

from collections.abc import Iterator

import numpy as np

from prefdb_pl import db
from prefdb_pl.cch import Array
from prefdb_pl.kernels.context import WEATHERS
from prefdb_pl.kernels.jit import frozen
from prefdb_pl.kernels.training import Runs, moves_along
from prefdb_pl.network import Network, ranges

CHUNK = 20_000
LISTED = "unnest($1::int8[]) WITH ORDINALITY listed (id, place)"
ROUTES = f"{LISTED} JOIN prefdb.trip_route ON trip_id = id ORDER BY place"
_TRIPS = f"{LISTED} JOIN prefdb.trip USING (id) CROSS JOIN prefdb.map ORDER BY place"
_WEATHER = "coalesce(trip.weather, (SELECT weather FROM prefdb._weather_at(started_at)))"


def in_chunks(ids: list[int]) -> Iterator[list[int]]:
    return (ids[chunk] for chunk in db.chunks(len(ids), CHUNK))


def conditions(ids: list[int]) -> tuple[Array, Array, Array, list[str | None]]:
    """Each trip's wall clock (NaN if it has none), weather code, ends and driver."""
    columns = {
        "local": ("float8", "coalesce(date_part('epoch', started_at AT TIME ZONE timezone), 'NaN')"),
        "weather": ("int8", f"coalesce(array_position($2::text[], {_WEATHER}), 0) - 1"),
    } | {f"{end}_{axis}": ("float8", f"ST_{axis}({end})") for end in ("origin", "destination") for axis in "XY"}
    found = np.concatenate([db.records(_TRIPS, columns, chunk, list(WEATHERS)) for chunk in in_chunks(ids)])
    drivers = [row["driver"] for chunk in in_chunks(ids) for row in db.query(f"SELECT driver FROM {_TRIPS}", chunk)]
    ends = np.column_stack([found[name] for name in list(columns)[2:]])
    return found["local"].copy(), found["weather"].copy(), ends, drivers


def arcs_of(net: Network, chunk: list[int]) -> tuple[Array, Array]:
    """How many arcs each trip has, and all of them."""
    ids = db.elements("arcs || 0", ROUTES, np.int32, chunk)  # no arc has the id 0, so it can end each route
    counts = np.diff(np.flatnonzero(ids == 0), prepend=-1) - 1
    place = np.full(net.arc_id[-1] - net.arc_id[0] + 3, -1)
    place[net.arc_id - net.arc_id[0] + 1] = np.arange(len(net.arc_id))
    arcs = place.take(ids[ids != 0] - net.arc_id[0] + 1, mode="clip")
    if len(counts) != len(chunk) or not counts.all() or counts.sum() != len(arcs) or (arcs < 0).any():
        db.fail("some trips were deleted, or are not on this map", "Run the command again.", db.NOT_READY)
    return counts, arcs


def routes(net: Network, ids: list[int]) -> Runs:
    parts = [moves_along(net.moves, *arcs_of(net, chunk)) for chunk in in_chunks(ids)]
    lengths, moves = (np.concatenate(part) for part in zip(*parts, strict=True))
    if not lengths.all():
        db.fail("a trip's route has no legal turn", "Import the map again, to match trips again.", db.NOT_READY)
    return runs(np.append(0, np.cumsum(lengths)), moves)


def runs(first: Array, moves: Array) -> Runs:
    return Runs(frozen(first[:-1]), frozen(first[1:]), frozen(moves))


def some(routes: Runs, rows: Array) -> Runs:
    return Runs(frozen(routes.start[rows]), frozen(routes.end[rows]), routes.move)


def flatten(routes: Runs) -> tuple[Array, Array]:
    """Every move of every route, and which route it is of."""
    places, owner = ranges(routes.start, routes.end)
    return routes.move[places], owner
