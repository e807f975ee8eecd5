"""personal_matrix."""

from typing import Any

import numpy as np

from prefdb_pl import db, planning
from prefdb_pl.cch import Array
from prefdb_pl.kernels import context
from prefdb_pl.kernels.matrix import measure_all, stranded
from prefdb_pl.kernels.pricing import Speeds
from prefdb_pl.kernels.routing import Router
from prefdb_pl.requests import coordinates, resolve, served

MAX_CELLS = 10_000_000
BLOCK = 1000  # origins and destinations between chances to cancel
_NOWHERE = (0.0, 90.0)


def matrix(
    given: dict[str, Any], origins: list[bytes | None], destinations: list[bytes | None]
) -> list[tuple[int, bytes]]:
    """Row by row in pieces: the number of a piece's first cell, and its metres, seconds and costs."""
    if len(origins) * len(destinations) > MAX_CELLS:
        db.fail(
            f"a matrix has at most {MAX_CELLS:,} cells, not {len(origins):,} x {len(destinations):,}",
            "Ask for it in blocks.",
            db.LIMIT_EXCEEDED,
        )
    starts, ends = coordinates(origins), coordinates(destinations)
    # A pair's context differs from another's only in which of the driver's usual places its ends are.
    (start_kinds, start_kind), (end_kinds, end_kind) = (_kinds(given["driver"], starts), _kinds(given["driver"], ends))
    pairs = np.array([[*start, *end] for start in start_kinds for end in end_kinds])
    drivers, moments, weathers = ([given[name]] * len(pairs) for name in ("driver", "moment", "weather"))
    requests = resolve(drivers, pairs, moments, weathers, given["preference"], given["weights"])
    if requests.problems:
        db.fail(requests.problems[0])

    cells = np.empty((3, len(starts), len(ends)))
    interval = int(requests.interval[0])
    for rows, preference, factors in planning.groups(requests, given["avoid"]):
        router = planning.exact_router(preference, interval, factors)
        found = _measure(router, requests.model.speeds, starts, ends, interval)
        if len(rows) == len(pairs):
            cells[:] = found
        else:
            mine = np.isin(start_kind[:, None] * len(end_kinds) + end_kind, rows)
            cells[:, mine] = found[:, mine]
    bands = np.where(np.isinf(cells), db.NODATA, cells).reshape(3, -1)
    return [(piece.start, raster) for piece, raster in db.rasters(bands)]


def _kinds(driver: str | None, points: Array) -> tuple[list[Any], Array]:
    """One point for each way that the points enter a context, and the kind of each point."""
    current = served()
    drivers, unknown = current.drivers([driver]).repeat(len(points)), np.full(len(points), -1)
    ranks = current.encode(np.full(len(points), np.nan), unknown, np.tile(points, 2), drivers)[:, context.START :]
    codes, first, kind = np.unique(ranks @ 2.0 ** np.arange(ranks.shape[1]), return_index=True, return_inverse=True)
    return [points[at] if code else _NOWHERE for code, at in zip(codes, first, strict=True)], kind


def _measure(router: Router, speeds: Speeds, origins: Array, destinations: Array, interval: int) -> Array:
    result = np.empty((3, len(origins), len(destinations)))
    for rows in db.chunks(len(origins), BLOCK):
        for columns in db.chunks(len(destinations), BLOCK):
            result[:, rows, columns] = _block(router, speeds, origins[rows], destinations[columns], interval)
    return result


def _block(router: Router, speeds: Speeds, origins: Array, destinations: Array, interval: int) -> Array:
    """As for one route, a pair with no route between its nearest roads gets those that lead somewhere."""
    points, connected, second = [], [], []
    for given in (origins, destinations):
        again = stranded(router, given)
        points.append(np.vstack([given, given[again]]))
        connected.append(np.arange(len(points[-1])) >= len(given))
        second.append(np.where(again, len(given) + np.cumsum(again) - 1, np.arange(len(given))))
    found = measure_all(router, speeds, points[0], points[1], np.concatenate(connected), interval)
    nearest = found[:, : len(origins), : len(destinations)]
    rows, columns = np.nonzero(np.isinf(nearest[2]))
    nearest[:, rows, columns] = found[:, second[0][rows], second[1][columns]]
    return nearest
