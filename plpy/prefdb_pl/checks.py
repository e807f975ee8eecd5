"""Kernels check no bounds, and a loader may write any row. So what comes from tables is checked on its way in."""

import numpy as np

from prefdb_pl import db
from prefdb_pl.cch import Array

LARGEST = 1e9  # metres, seconds or a factor: products of a few such stay finite in float32


def require(sound: object, what: str) -> None:
    if not sound:
        db.fail(f"{what} cannot be used", "Undo any change by hand, or import or train again.", db.DATA_CORRUPTED)


def amounts(what: str, *arrays: Array) -> None:
    require(all(((array >= 0) & (array <= LARGEST)).all() for array in arrays), what)


def indexes(what: str, array: Array, count: int, lowest: int = 0) -> None:
    require(((array >= lowest) & (array < count)).all(), what)


def lines(arcs: Array, drawn: dict[str, Array]) -> None:
    point = drawn["point"]
    require((arcs["points"] >= 2).all() and (np.abs(point) <= (180, 90)).all(), "an arc's line")
    amounts("an arc's length or duration", arcs["length"], arcs["duration"])
    indexes("an arc's twin", drawn["twin"], len(arcs), -1)
