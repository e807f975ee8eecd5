"""Ids that last from one map to the next: a vertex is known by its place, an arc by its line."""

import numpy as np

from prefdb.database import Connection, value
from prefdb.roads.graph import Roads, ranges

CHUNK = 100_000


def fingerprints(roads: Roads) -> tuple[np.ndarray, np.ndarray]:
    """A distinct 64-bit hash for each vertex and for each arc."""
    vertex = _distinct(_hash_points(roads.vertex_points))
    return vertex.view(np.int64), _distinct(line_hashes(roads, vertex)).view(np.int64)


def line_hashes(roads: Roads, vertex_keys: np.ndarray) -> np.ndarray:
    """Equal for arcs with the same ends and the same points in the same order."""
    lines = []
    for arcs in chunks(len(roads.segment)):
        points, counts = roads.lines(arcs)
        position = ranges(np.zeros_like(counts), counts).astype(np.uint64)
        lines.append(np.add.reduceat(_mix(_hash_points(points) + position), np.cumsum(counts) - counts))
    return _mix(_mix(np.concatenate(lines) + vertex_keys[roads.source]) + vertex_keys[roads.target])


def assign_ids(conn: Connection, table: str, fingerprint: np.ndarray) -> np.ndarray:
    """The id that each fingerprint has in the table now, or else a new one."""
    stored = f"SELECT string_agg(int8send(fingerprint) || int4send(id), '') FROM {table}"
    packed = conn.execute(stored, binary=True).fetchall()[0][0]
    old = np.frombuffer(packed or b"", [("fingerprint", ">i8"), ("id", ">i4")])
    _, known, was = np.intersect1d(fingerprint, old["fingerprint"], assume_unique=True, return_indices=True)
    ids = np.zeros(len(fingerprint), np.int64)
    ids[known] = old["id"][was]
    if count := len(ids) - len(known):
        last = value(conn, f"SELECT setval('{table}_ids', nextval('{table}_ids') + %s - 1)", count)
        ids[ids == 0] = np.arange(last - count + 1, last + 1)
    return ids


def chunks(count: int) -> list[np.ndarray]:
    return np.split(np.arange(count), range(CHUNK, count, CHUNK))


def _hash_points(points: np.ndarray) -> np.ndarray:
    lon, lat = np.rint(points * 1e7).astype(np.int64).view(np.uint64).T
    return _mix(_mix(lon) + lat)


def _distinct(hashes: np.ndarray) -> np.ndarray:
    """Tell things in one place apart by their order."""
    order = np.argsort(hashes, kind="stable")
    repeat = np.empty_like(hashes)
    repeat[order] = np.arange(len(hashes)) - np.searchsorted(hashes[order], hashes[order])
    return _mix(hashes + repeat)


def _mix(x: np.ndarray) -> np.ndarray:
    """A step of SplitMix64."""
    x = x + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))
