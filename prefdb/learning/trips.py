"""Which trips to learn from."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from prefdb import progress
from prefdb.database import Connection, value
from prefdb.errors import PrefdbError

Array = NDArray[Any]


@dataclass(frozen=True)
class Trips:
    """In order of time; those with no time come first, as imported."""

    id: Array
    time: Array  # Unix seconds, or NaN
    driver: Array  # an index into `drivers`, or -1
    drivers: list[str]
    simulated: bool

    def __len__(self) -> int:
        return len(self.id)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.id[rows], self.time[rows], self.driver[rows], self.drivers, self.simulated)

    def weights(self, half_life: float | None) -> Array:
        """With a mean of 1. A trip with no time counts as the oldest."""
        if not half_life or np.isnan(self.time).all():
            return np.ones(len(self), np.float32)
        days = (np.nanmax(self.time) - np.nan_to_num(self.time, nan=np.nanmin(self.time))) / 86400
        weights = 0.5 ** (days / half_life)
        return (weights / weights.mean()).astype(np.float32)


def usable(conn: Connection, simulated: bool = False) -> Trips:
    """The matched trips with a turn to learn from. Simulated ones never mix with real ones."""
    if not value(conn, "SELECT 1 FROM map"):
        raise PrefdbError("There is no map yet. Import one first: prefdb import osm FILE")
    kinds = value(conn, "SELECT array_agg(DISTINCT simulated) FROM trip WHERE status = 'matched'") or []
    if len(kinds) == 2 and not simulated:
        progress.say("Leaving out the simulated trips; --simulated uses those instead.")
    simulated = simulated or kinds == [True]
    found = conn.execute(
        """SELECT id, date_part('epoch', started_at), driver
           FROM trip JOIN trip_route ON trip_id = id
           WHERE status = 'matched' AND simulated = %s AND arcs[2] IS NOT NULL
           ORDER BY started_at NULLS FIRST, track_id, part, id""",
        [simulated],
        binary=True,
    ).fetchall()
    if not found:
        raise PrefdbError(
            "There are no matched trips to learn from. Add some with `prefdb import trips FILE` or `prefdb simulate`; "
            "trip.status says why any others are not used."
        )
    ids, times, names = zip(*found, strict=True)
    drivers = sorted({name for name in names if name is not None})
    index = {name: place for place, name in enumerate(drivers)}
    return Trips(
        np.array(ids), np.array(times, float), np.array([index.get(name, -1) for name in names]), drivers, simulated
    )
