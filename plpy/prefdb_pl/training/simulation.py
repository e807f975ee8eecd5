"""The routes that a driver with known weights would take."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from prefdb_pl import checks, db, model, network, planning
from prefdb_pl.kernels.pricing import INTERVALS
from prefdb_pl.kernels.routes import OK, find_routes, measure
from prefdb_pl.payloads import decode
from prefdb_pl.preferences import OWN, Preference


def routes(payload: bytes) -> Iterator[tuple[Any, ...]]:
    """For each row of `ends` with a route: its index, metres, seconds, line, arcs and offsets.

    With `noise`, all these drivers misjudge each arc's cost by the same random factor.
    """
    asked, net = decode(payload), network.current()
    checks.require(asked["ends"].shape == (len(asked["interval"]), 4), "the trips' ends")
    checks.indexes("an interval", asked["interval"], INTERVALS)
    checks.amounts("a weight", asked["weights"], asked["noise"])
    untrained = model.of_revision(net, None, None)
    weights = tuple(zip(asked["features"].tolist(), asked["weights"].tolist(), strict=True))
    factors: planning.Factors = []
    if asked["noise"]:
        misjudged = np.random.default_rng(int(asked["seed"])).lognormal(0, asked["noise"], len(net.arc_id))
        factors.append((np.arange(len(net.arc_id)), misjudged.astype(np.float32)))
    intervals = asked["interval"] * untrained.arrays["timed"]
    for interval in np.unique(intervals).tolist():
        rows = np.flatnonzero(intervals == interval)
        router = planning.exact_router(Preference(untrained, OWN, weights), interval, factors)
        for chunk in db.chunks(len(rows), planning.EXACT_CHUNK):
            part = rows[chunk]
            found = find_routes(router, asked["ends"][part], intervals[part])
            totals = measure(router, untrained.speeds, found, intervals[part])[1].tolist()
            lines, arc_id = net.lines(found.first, found.arc, found.offsets), net.arc_id[found.arc].tolist()
            for at in np.flatnonzero((found.status == OK) & (np.diff(found.first) > 1)).tolist():
                arcs = arc_id[found.first[at] : found.first[at + 1]]
                yield int(part[at]), *totals[at][:2], lines[at], arcs, *found.offsets[at].tolist()
