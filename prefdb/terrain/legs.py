"""An area's tracks, and the legs that are planned in their place."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from prefdb.database import Connection
from prefdb.errors import PrefdbError
from prefdb.terrain.areas import Area

Floats = NDArray[np.float64]
_LOOP = 0.4  # a track whose ends are closer than this share of its length is a loop
_LONGEST_LEG = 160  # cells; the time to plan a leg grows with the square of its length


class Leg(NamedTuple):
    """A track, or a stretch of one."""

    track: int
    line: Floats  # columns and rows
    conditions: Floats  # speed, temperature and precipitation; NaN where unknown
    walker: str = ""  # the same for one person's tracks; a track with no driver is a person of its own


@dataclass(frozen=True)
class Selection:
    """Which tracks count. A track with no time is left out by either date."""

    since: datetime | None = None
    until: datetime | None = None
    region: str | None = None  # WKT in longitude and latitude

    def settings(self) -> dict[str, Any]:
        return {name: str(given) for name, given in vars(self).items() if given}


def load_tracks(conn: Connection, area: Area, selection: Selection) -> list[Leg]:
    """In an order that their content fixes. Only their parts on the present grid, and in the region, count."""
    query = """
        SELECT t.id, coalesce('driver ' || t.driver, 'track ' || t.key::text),
               ST_AsBinary(_terrain_cells(t.geom, a.srid, a.transform)), t.speed_kmh,
               coalesce(t.temperature_c, w.temperature_c), coalesce(t.precipitation_mm, w.precipitation_mm)
        FROM terrain_track t JOIN terrain_area a ON a.id = t.area_id
             LEFT JOIN _weather_at(started_at + (ended_at - started_at) / 2) w ON true
        WHERE a.id = %(area)s AND t.geom && a.extent
          AND (%(since)s::timestamp IS NULL OR started_at >= %(since)s::timestamp AT TIME ZONE a.timezone)
          AND (%(until)s::timestamp IS NULL OR started_at < %(until)s::timestamp AT TIME ZONE a.timezone)
          AND (%(region)s::text IS NULL OR ST_Intersects(t.geom, ST_GeomFromText(%(region)s, 4326)))
        ORDER BY t.key, t.part"""
    tracks = []
    for track, walker, wkb, *conditions in conn.execute(query, {"area": area.id, **vars(selection)}):
        line = shapely.get_coordinates(shapely.from_wkb(wkb))
        inside = ((line >= 0) & (line < (area.width, area.height))).all(axis=1)
        longest = max(
            np.split(np.arange(len(line)), np.flatnonzero(np.diff(inside)) + 1), key=lambda run: inside[run].sum()
        )
        if inside[longest].sum() > 1:
            tracks.append(Leg(track, line[longest], np.array(conditions, float), walker))
    if not tracks:
        raise PrefdbError(
            f"{area.name!r} has no tracks{' within those limits' if selection.settings() else ''}. "
            "Add some with `prefdb terrain tracks`."
        )
    return tracks


def with_waypoints(tracks: Iterable[Leg]) -> list[Leg]:
    """As in the paper, a loop is planned through the points at its quarters."""
    return [leg for track in tracks for leg in (_cut(track, 4) if _is_loop(track) else [track])]


def for_learning(tracks: Iterable[Leg]) -> list[Leg]:
    """Quarters that still loop are quartered again, and long legs are cut short."""
    legs = with_waypoints(with_waypoints(tracks))
    return [part for leg in legs for part in _cut(leg, 1 + int(along(leg)[-1] / _LONGEST_LEG))]


def along(leg: Leg) -> Floats:
    """The cells walked up to each fix."""
    return np.r_[0, np.hypot(*np.diff(leg.line, axis=0).T).cumsum()]


def _is_loop(leg: Leg) -> bool:
    return np.hypot(*(leg.line[-1] - leg.line[0])) < _LOOP * along(leg)[-1]


def _cut(leg: Leg, parts: int) -> Iterator[Leg]:
    cells = along(leg)
    for start, end in itertools.pairwise(np.linspace(0, cells[-1], parts + 1)):
        at = np.r_[start, cells[(cells > start) & (cells < end)], end]
        yield leg._replace(line=np.column_stack([np.interp(at, cells, axis) for axis in leg.line.T]))
