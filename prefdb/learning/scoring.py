"""How close predicted routes are to driven ones."""

from typing import Any

import numpy as np
import shapely

from prefdb.database import Connection
from prefdb.learning.pathfinder import jaccard_distance
from prefdb.learning.trips import Array
from prefdb.units import METRES_PER_DEGREE

COVERAGE_M, MIN_FIXES, MIN_APART_M = 25.0, 10, 500.0
LENGTHS = ("motorway", "rural", "other_road")
VARYING_SHARE = 0.05  # of a preference's trips, that must have a feature for its weight to be recoverable


def of_overlap(overlap: Array) -> dict[str, Array]:
    distance = jaccard_distance(overlap)
    f1 = 2 * overlap[:, 2] / (overlap[:, 0] + overlap[:, 1])
    return {"jaccard_distance": distance, "f1": f1, "exact": (distance == 0) * 1.0}


def with_intervals(measures: dict[str, Array]) -> dict[str, Any]:
    """Means, and under `ci95` their 95% confidence intervals. A measure with no trips is None."""
    means = {name: float(values.mean()) if len(values) else None for name, values in measures.items()}
    return means | {"ci95": {name: interval(values) for name, values in measures.items() if len(values) > 1}}


def interval(values: Array) -> list[float]:
    reach = 1.96 * values.std(ddof=1) / np.sqrt(len(values))
    return [float(values.mean() - reach), float(values.mean() + reach)]


def raw_fixes(conn: Connection, ids: Array) -> dict[int, Array]:
    """The fixes of those trips that fix coverage counts. A trip with no fixes stands in with its route."""
    query = """
        SELECT ST_AsBinary(coalesce(track.geom, (SELECT geom FROM trip WHERE id = ids[1]))), ids, firsts, lasts
        FROM (SELECT track_id, array_agg(id) AS ids, array_agg(first_fix - 1) AS firsts, array_agg(last_fix) AS lasts
              FROM trip WHERE id = ANY(%b::int8[]) GROUP BY track_id, CASE WHEN track_id IS NULL THEN id END) parts
        LEFT JOIN track ON track.id = track_id"""
    fixes = {}
    with conn.cursor(binary=True) as cursor:
        for line, *parts in cursor.stream(query, [ids.tolist()]):
            whole = shapely.get_coordinates(shapely.from_wkb(line))
            for trip, first, last in zip(*parts, strict=True):
                points = whole[first:last].copy()
                if len(points) >= MIN_FIXES and np.hypot(*((points[0] - points[-1]) * _metres(points))) >= MIN_APART_M:
                    fixes[trip] = points
    return {trip: fixes[trip] for trip in ids.tolist() if trip in fixes}


def fix_coverage(fixes: Array, route: Array) -> float:
    """The share of the fixes within COVERAGE_M of a line; both are rows of longitude and latitude."""
    if len(route) < 2:
        return 0.0
    line = shapely.LineString(route * _metres(fixes))
    shapely.prepare(line)
    return float(shapely.dwithin(line, shapely.points(fixes * _metres(fixes)), COVERAGE_M).mean())


def _metres(points: Array) -> Array:
    return METRES_PER_DEGREE * np.array([np.cos(np.radians(points[0, 1])), 1])


def cosine_distances(
    features: list[str], mean: Array, learned: Array, true: Array, truth: Array, driven: Array
) -> Array:
    """For each trip, between its row of `learned` and the row of `true` that `truth` names.

    Weights are normalised as in section 4.4. Distance is the sum of the three road types' lengths, so it is
    folded into them. A feature that the trips of a preference hardly ever have is left out.
    """
    folded = np.eye(len(features))
    folded[features.index("distance")] = np.isin(features, LENGTHS)
    shares = np.array(
        [(driven[truth == row] > 0).mean(axis=0) if row in truth else 0 * mean for row in range(len(true))]
    )
    one, other = (weights @ folded * mean * (shares >= VARYING_SHARE)[truth] for weights in (learned, true[truth]))
    return 1 - (one * other).sum(axis=1) / np.maximum(
        np.linalg.norm(one, axis=1) * np.linalg.norm(other, axis=1), 1e-30
    )
