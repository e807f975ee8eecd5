"""Trails that people walk and the map lacks: cells that far more tracks cross than plans do."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from prefdb import progress
from prefdb.terrain.legs import Leg
from prefdb.terrain.survey import Function, Survey

_ROUNDS = 6
_MOST_WEAR = 5
_SURPRISE = 2.0  # standard deviations; it takes four tracks where none was planned
_RATE = 2.5


def wear_trails(survey: Survey, function: Function, legs: Sequence[Leg]) -> Function:
    """Each round wears a cell by its excess of tracks, so a trail gets as cheap as it takes to draw the plans."""
    area, track = survey.area, np.array([leg.track for leg in legs])
    walker, people = pd.factorize(np.array([leg.walker for leg in legs]))
    wear = pd.Series([], pd.Index([], np.int64), float)
    for _ in progress.track(range(_ROUNDS), "Looking for trails that the map lacks"):
        pieces = survey(function, legs, "matched", "planned")
        visits = pd.DataFrame({"cell": pieces.cell @ (1, area.width), "way": pieces.way, "track": track[pieces.leg]})
        counts = visits.drop_duplicates().value_counts(["cell", "way"]).unstack(fill_value=0)
        counts = counts.reindex(counts.index.union(wear.index), columns=[0, 1], fill_value=0)
        excess, both = counts[0] - counts[1], counts[0] + counts[1]
        # Anyone who may route can see a trail, so among several people one's own way, say from home, is none.
        walkers = visits.assign(walker=walker[pieces.leg])[pieces.way == 0].groupby("cell")["walker"].nunique()
        common = walkers.reindex(counts.index, fill_value=0) >= min(2, len(people))
        chosen = counts.index.isin(wear.index) | common & (excess >= _SURPRISE * np.sqrt(both))
        wear = (_RATE * excess / (both + 3))[chosen].add(wear, fill_value=0).clip(0, _MOST_WEAR)
        worn = wear[wear > 0.5].round().astype(int)
        row, column = np.divmod(worn.index.to_numpy(), area.width)
        function = function | {"trails": np.column_stack([column, row, worn]).tolist()}
        if not chosen.any():
            break
    return function
