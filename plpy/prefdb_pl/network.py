"""The road network that the running statement sees."""

import functools

import numpy as np

from prefdb_pl import bundles, checks, db
from prefdb_pl.cch import Array, Cch, record
from prefdb_pl.kernels.jit import frozen
from prefdb_pl.kernels.lines import draw
from prefdb_pl.kernels.pricing import INTERVALS, Speeds
from prefdb_pl.kernels.roads import Moves, Roads

BUNDLES = ("features", "roads", "speeds")
VERSION = "(SELECT string_agg(digest, ' ' ORDER BY name) FROM prefdb.bundle_chunk WHERE name IN ('features', 'roads', 'speeds') AND position = 0)"


def current() -> "Network":
    return of_version(db.value(f"SELECT {VERSION}"))


@functools.lru_cache(maxsize=1)
def of_version(version: str | None) -> "Network":
    if not version:
        db.fail("there is no map yet", "Import one with: prefdb import osm FILE", db.NOT_READY)
    return Network(version)


class Network:
    def __init__(self, version: str) -> None:
        self.version = version
        arrays: dict[str, Array] = {}
        self.arrays = arrays
        for name, digest in zip(BUNDLES, version.split(), strict=True):
            arrays |= bundles.load(name, digest)
        self.cch = Cch(arrays)
        self.roads = record(Roads, arrays)
        self.moves = record(Moves, arrays)
        self.arc_id, self.turn_id, self.move_turn = arrays["arc_id"], arrays["turn_id"], arrays["move_turn"]
        self.feature_names: list[str] = arrays["feature_names"].tolist()
        sizes = len(arrays["arc_features"]), len(arrays["turn_features"])
        checks.require(sizes == (len(self.arc_id), len(self.turn_id)), "the features of another map")

    @functools.cached_property
    def move_arc(self) -> Array:
        """The arc that each move leaves."""
        return self.moves.state_arc[self.moves.tail]

    def moves_from(self, states: Array) -> Array:
        return ranges(self.moves.first_move[states], self.moves.first_move[states + 1])[0]

    def arcs_of(self, ids: Array) -> tuple[Array, Array]:
        return positions(self.arc_id, ids)

    def speeds(self, level: Array | None = None, profile: Array | None = None, pace: Array | None = None) -> Speeds:
        """The map's durations times any learned factors, except on arcs that the speed map covers."""
        duration = self.arrays["duration"] * (1 if level is None else level)
        profile = np.zeros(len(duration), np.uint32) if profile is None else profile.astype(np.uint32)
        pace = np.ones((1, INTERVALS)) if pace is None else pace
        covered, _ = self.arcs_of(self.arrays["speed_arc_id"])
        duration[covered] = self.roads.length[covered]
        profile[covered] = len(pace) + self.arrays["speed_row"]
        pace = np.vstack([pace, 3.6 / self.arrays["speed_kmh"]])
        checks.require(pace.shape[1] == INTERVALS and profile.max() < len(pace), "a day of speeds")
        checks.amounts("a speed", duration, pace)
        return Speeds(frozen(duration, np.float32), frozen(profile), frozen(pace, np.float32))

    def lines(self, first: Array, arcs: Array, offsets: Array) -> list[bytes | None]:
        """EWKB for each run of arcs, cut at its offsets; None for an empty run."""
        raw, spans = draw(self.roads, first, arcs, offsets)
        return [raw.data[start:end].tobytes() or None for start, end in spans.tolist()]


def positions(known: Array, ids: Array) -> tuple[Array, Array]:
    """Where those of `ids` that exist stand in the sorted `known`, and a mask of which those are."""
    if not len(known):
        return np.empty(0, np.int64), np.zeros(len(ids), bool)
    places = np.minimum(np.searchsorted(known, ids), len(known) - 1)
    found = known[places] == ids
    return places[found], found


def ranges(starts: Array, ends: Array) -> tuple[Array, Array]:
    """The numbers of each range, end to end, and which range each is of."""
    lengths = ends.astype(np.int64) - starts
    owner = np.repeat(np.arange(len(lengths)), lengths)
    return np.arange(len(owner)) + (ends - np.cumsum(lengths))[owner], owner


def seconds_at(speeds: Speeds, interval: int, arcs: Array | slice = slice(None)) -> Array:
    return speeds.duration[arcs] * speeds.pace[speeds.profile[arcs], interval]
