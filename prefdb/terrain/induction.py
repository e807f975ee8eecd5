"""Section 3 of the paper: costs from how much of each class tracks hold, against their surroundings."""

from collections.abc import Sequence

import numpy as np

from prefdb.errors import PrefdbError
from prefdb.terrain import functions
from prefdb.terrain.legs import Leg
from prefdb.terrain.survey import Function, Survey, conditions_of, terms_of
from prefdb.tf import tf

_GAIN = 6.0  # of the sigmoid
_RIDGE = 2.0  # so many tracks' worth of belief in the default costs


def induce(survey: Survey, default: Function, tracks: Sequence[Leg]) -> Function:
    """The regression is on the log of the proxy cost, which keeps every cost positive."""
    area, owner = survey.area, np.arange(len(tracks))
    pieces = survey(default, tracks, "walked", "around")
    walked, around = pieces.shares(owner, len(area.classes))
    slopes, conditions = pieces.mean_slopes(owner, len(area.classes))[0], conditions_of(tracks, default)
    proxy = tf.math.log(255 * tf.sigmoid(_GAIN * (around - walked))).numpy()
    present = (walked + around) > 0  # a class that was nowhere near was neither chosen nor shunned
    matrices = functions.quadratics(default, area)
    if not present.any():
        raise PrefdbError("No track is on passable ground. See which classes are with `prefdb terrain costs`.")
    # From the paper's 0 to 255 to the scale of the default costs, which unseen classes keep.
    proxy += (matrices[:, 0, 0] - proxy)[present].mean()
    for cover in np.flatnonzero(present.any(axis=0)):
        rows = present[:, cover]
        terms = terms_of(default, slopes[rows, cover], conditions[rows])
        products = tf.reshape(tf.einsum("ni,nj->nij", terms, terms), (len(terms), -1))
        target = (proxy[rows, cover] - matrices[cover, 0, 0]).astype(np.float32)
        matrices[cover] += tf.linalg.lstsq(products, target[:, None], _RIDGE).numpy().reshape(5, 5)
    return functions.with_quadratics(default, area, matrices)
