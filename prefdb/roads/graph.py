"""A road network in arrays: what every importer makes and `load_roads` stores."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from prefdb.errors import PrefdbError

MAX_SEGMENTS = 4_000_000
HEADING_REACH_M = 12.0
# WGS 84
EQUATOR_RADIUS_M = 6_378_137.0
ECCENTRICITY_SQUARED = 0.00669437999014


def check_size(segments: int) -> None:
    if segments > MAX_SEGMENTS:
        raise PrefdbError(
            f"The map has more than {MAX_SEGMENTS:,} road segments, which is the limit. "
            "Cut it to the region of your trips, for example with `osmium extract`."
        )


def metres(start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Metres east and north between nearby longitude, latitude pairs, on the ellipsoid."""
    lat = np.radians((start[:, 1] + end[:, 1]) / 2)
    w = 1 - ECCENTRICITY_SQUARED * np.sin(lat) ** 2
    radius = EQUATOR_RADIUS_M / np.sqrt(w)
    east = np.radians((end[:, 0] - start[:, 0] + 180) % 360 - 180) * radius * np.cos(lat)
    north = np.radians(end[:, 1] - start[:, 1]) * radius * (1 - ECCENTRICITY_SQUARED) / w
    return east, north


def ranges(starts: np.ndarray, counts: np.ndarray, step: np.ndarray | int = 1) -> np.ndarray:
    """Runs of `counts[i]` indexes from `starts[i]`, end to end."""
    within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.repeat(starts, counts) + within * np.repeat(np.broadcast_to(step, counts.shape), counts)


@dataclass
class Segments:
    """Stretches of road between vertices. Segment i is `points[first[i] : last[i] + 1]`, as drawn."""

    points: np.ndarray
    first: np.ndarray
    last: np.ndarray
    source: np.ndarray
    target: np.ndarray

    @cached_property
    def _along(self) -> np.ndarray:
        """Metres from the first point, not counting the gaps between segments."""
        steps = ranges(self.first, self.last - self.first)
        length = np.zeros(len(self.points))
        length[steps + 1] = np.hypot(*metres(self.points[steps], self.points[steps + 1]))
        return np.cumsum(length)

    @cached_property
    def length_m(self) -> np.ndarray:
        # Rounded, so that a road's length does not depend on what was summed before it.
        return np.round(self._along[self.last] - self._along[self.first], 4)

    def headings(self, at_source: bool) -> np.ndarray:
        """Compass degrees on driving into each segment from one end; NaN if it has no length."""
        reach = np.minimum(HEADING_REACH_M, self.length_m / 2)
        end = self.first if at_source else self.last
        goal = self._along[end] + (reach if at_source else -reach)
        after = np.clip(np.searchsorted(self._along, goal), self.first + 1, self.last)
        step = self._along[after] - self._along[after - 1]
        share = (goal - self._along[after - 1]) / np.maximum(step, 1e-9)
        near = np.array(metres(self.points[end], self.points[after - 1]))
        far = np.array(metres(self.points[end], self.points[after]))
        east, north = near + share * (far - near)
        return np.where(reach > 0, np.degrees(np.arctan2(east, north)) % 360, np.nan)


@dataclass
class Roads:
    """Vertices and arcs, numbered from zero.

    Arc i runs along `segments[segment[i]]`. Arcs are in order of segment, so twins are neighbours.
    """

    segments: Segments
    segment: np.ndarray
    forward: np.ndarray
    arc_columns: dict[str, np.ndarray]
    vertex_points: np.ndarray
    vertex_columns: dict[str, np.ndarray] = field(default_factory=dict)
    # Each is an OSM relation and a sequence of arcs that no route may contain.
    bans: list[tuple[int, tuple[int, ...]]] = field(default_factory=list)
    report: dict[str, Any] = field(default_factory=dict)

    def _pick(self, if_forward: np.ndarray, if_backward: np.ndarray) -> np.ndarray:
        return np.where(self.forward, if_forward[self.segment], if_backward[self.segment])

    @cached_property
    def source(self) -> np.ndarray:
        return self._pick(self.segments.source, self.segments.target)

    @cached_property
    def target(self) -> np.ndarray:
        return self._pick(self.segments.target, self.segments.source)

    @cached_property
    def twin(self) -> np.ndarray:
        """The opposite arc on the same segment, or -1."""
        twin = np.full(len(self.segment), -1)
        pair = np.flatnonzero(self.segment[1:] == self.segment[:-1])
        twin[pair], twin[pair + 1] = pair + 1, pair
        return twin

    @cached_property
    def headings(self) -> tuple[np.ndarray, np.ndarray]:
        """The direction of travel at each arc's start and at its end."""
        from_source, from_target = self.segments.headings(True), self.segments.headings(False)
        return self._pick(from_source, from_target), (self._pick(from_target, from_source) + 180) % 360

    def lines(self, arcs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points of these arcs in driving direction, end to end, and how many each has."""
        segment, forward = self.segment[arcs], self.forward[arcs]
        first, last = self.segments.first[segment], self.segments.last[segment]
        counts = last - first + 1
        order = ranges(np.where(forward, first, last), counts, np.where(forward, 1, -1))
        return self.segments.points[order], counts
