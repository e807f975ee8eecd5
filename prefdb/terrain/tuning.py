"""Section 4 of the paper: a bell-shaped update from each pair of a track and the route planned in its place."""

from collections.abc import Sequence

import numpy as np
import shapely

from prefdb import progress
from prefdb.terrain.grid import Grid
from prefdb.terrain.legs import Leg, for_learning
from prefdb.terrain.survey import Function, Pieces, Survey, conditions_of

PAPER_WIDTH = 0.01
WIDTH = 0.1
_RATE = 0.5  # on the log of a class's cost, were the plan all of that class and the track none
_ROUNDS = 40
_LEAST_SHARE = 0.01
_SLOPE_SPAN = 2.5
_LEAST_SPANS = (5, 20, 2)  # km/h, degrees and millimetres: tracks from one day must still tune days like it


def tune(
    survey: Survey, function: Function, tracks: Sequence[Leg], width: float = WIDTH, region: str | None = None
) -> Function:
    """`width` is a bell's standard deviation, as a share of each condition's span.

    Tracks are compared in rounds, and a few tracks are compared again, so that later plans see earlier updates.
    """
    conditions, zone = conditions_of(tracks, function), 0
    if region:
        shape = shapely.to_wkb(shapely.set_srid(shapely.from_wkt(region), 4326), hex=True, include_srid=True)
        function = function | {"regions": list(dict.fromkeys([*function["regions"], shape]))}
        zone = function["regions"].index(shape) + 1
    spans = np.maximum(np.ptp(conditions, axis=0), _LEAST_SPANS)
    widths = (width * np.r_[_SLOPE_SPAN, spans]).tolist()
    size, classes = max(-(-len(tracks) // _ROUNDS), min(len(tracks), 10)), len(survey.area.classes)
    for turn in progress.track(range(_ROUNDS), "Tuning by pairwise comparison"):
        batch = np.arange(turn * size, (turn + 1) * size) % len(tracks)
        legs = for_learning(tracks[place]._replace(track=number) for number, place in enumerate(batch.tolist()))
        owner, pieces = np.array([leg.track for leg in legs]), survey(function, legs, "walked", "planned")
        inside = _within(survey, pieces, region) if region else pieces
        walked, planned = inside.shares(owner, classes)
        slopes = inside.mean_slopes(owner, classes)
        # Bells that overlap would add up to one large update, so they share it.
        near = np.exp(-(((conditions[batch, None] - conditions[batch]) / widths[1:]) ** 2).sum(axis=2) / 2).sum(axis=1)
        compared = (walked.any(axis=1) & planned.any(axis=1))[:, None]
        updates = []
        for number, cover in np.argwhere(compared & (np.abs(planned - walked) >= _LEAST_SHARE)):
            excess = planned[number, cover] - walked[number, cover]
            centre = slopes[int(excess > 0), number, cover], *conditions[batch[number]]
            bell = np.round([*centre, *widths, _RATE * excess / near[number]], 5).tolist()
            updates.append([survey.area.classes[cover]["code"], zone, *bell])
        function = function | {"updates": function["updates"] + updates}
    return function


def _within(survey: Survey, pieces: Pieces, region: str) -> Pieces:
    inside = shapely.contains_xy(shapely.from_wkt(region), *Grid.stored(survey.area).lonlat_of(*(pieces.cell + 0.5).T))
    return Pieces(**{name: column[inside] for name, column in vars(pieces).items()})
