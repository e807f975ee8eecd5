"""How far planned routes are from tracks: the paper's three errors, and the distance between the lines."""

from collections.abc import Sequence

import numpy as np
import shapely

from prefdb.terrain.legs import Floats, Leg, with_waypoints
from prefdb.terrain.survey import Function, Pieces, Survey


def errors(
    survey: Survey, function: Function, tracks: Sequence[Leg], scoring: Function | None = None, way: str = "planned"
) -> dict[str, Floats]:
    """For each track that can be planned. Costs are under `scoring`, or else under the function itself."""
    legs = with_waypoints(track._replace(track=number) for number, track in enumerate(tracks))
    owner, pieces = (np.array([leg.track for leg in legs]), survey(function, legs, "walked", way, scoring=scoring))
    cost, length = (pieces.totals(column, owner)[..., 0] for column in (pieces.cost, pieces.length))
    apart = pieces.totals(_distances(pieces) * pieces.length, owner)[..., 0]
    shares, planned = pieces.shares(owner, len(survey.area.classes)), (length > 0).all(axis=0)
    cost, length, apart, shares = (each[:, planned] for each in (cost, length, apart, shares))
    return {
        "terrain_error": np.abs(shares[1] - shares[0]).sum(axis=1) / 2,
        "cost_error": np.abs(cost[1] / cost[0] - 1),
        "cost_per_distance_error": np.abs(cost[1] / length[1] / (cost[0] / length[0]) - 1),
        "distance_m": (apart / length).mean(axis=0),
    }


def _distances(pieces: Pieces) -> Floats:
    """From the end of each piece to the other way of taking its leg."""
    distances = np.zeros(len(pieces.leg))
    for rows in np.split(np.arange(len(distances)), np.flatnonzero(np.diff(pieces.leg)) + 1):
        for way in (0, 1):
            mine, other = rows[pieces.way[rows] == way], rows[pieces.way[rows] != way]
            if len(other):
                line = shapely.linestrings(np.vstack([(0, 0), pieces.end[other]]))
                shapely.prepare(line)  # indexed, so that the time grows with the length and not its square
                distances[mine] = shapely.length(shapely.shortest_line(line, shapely.points(pieces.end[mine])))
    return distances


def summarize(found: dict[str, Floats]) -> dict[str, dict[str, float]]:
    return {
        name: dict(
            zip(
                ("mean", "q1", "median", "q3"),
                map(float, (each.mean(), *np.percentile(each, [25, 50, 75]))),
                strict=True,
            )
        )
        for name, each in found.items()
    }
