"""Turn restrictions: from OpenStreetMap relations to sequences of arcs that no route may contain."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from prefdb.roads.graph import Roads
from prefdb.roads.tags import VEHICLES, Tags

Walk = tuple[int, ...]
BROKEN = "broken"
TIME_KEYS = ("day_on", "day_off", "hour_on", "hour_off", "date_on", "date_off", "time")


class Restriction(NamedTuple):
    relation_id: int
    kind: str
    from_ways: list[int]
    via_node: int | None
    via_ways: list[int]
    to_ways: list[int]


def read_restriction(relation_id: int, tags: Tags, members: list[tuple[str, str, int]]) -> Restriction | str:
    """The restriction on cars, or the reason to ignore it. Members are (role, type, id)."""
    keys = (*(f"restriction:{vehicle}" for vehicle in VEHICLES), "restriction")
    kind = next((tags[key] for key in keys if key in tags), "")
    exempt = {vehicle.strip() for vehicle in tags.get("except", "").split(";")}
    if tags["type"] not in keys or exempt.intersection(VEHICLES):
        return "not for cars"
    if not kind and any(f"{key}:conditional" in tags for key in keys):
        return "conditional"
    if not kind and any(key.startswith("restriction:") for key in tags):
        return "not for cars"
    if kind.endswith("_on_red") or "@" in kind or any(key in tags for key in TIME_KEYS):
        return "conditional"

    def ids(*role_and_type: str) -> list[int]:
        return list(dict.fromkeys(member[2] for member in members if member[:2] == role_and_type))

    from_ways, to_ways, via_nodes, via_ways = (ids("from", "w"), ids("to", "w"), ids("via", "n"), ids("via", "w"))
    if not (kind.startswith(("no_", "only_")) and from_ways and to_ways and (via_ways or len(via_nodes) == 1)):
        return BROKEN
    return Restriction(relation_id, kind, from_ways, None if via_ways else via_nodes[0], via_ways, to_ways)


def find_bans(roads: Roads, restrictions: list[Restriction]) -> tuple[list[tuple[int, Walk]], Counter[str]]:
    """The banned arc sequences with their relations, and how many restrictions fit no road, by reason."""
    finder = _Finder(roads)
    bans: dict[Walk, int] = {}
    ignored: Counter[str] = Counter()
    # After each walk, the arcs that some `only_*` asks for. Pooled, so that two never ban each other.
    exits: dict[Walk, dict[int, int]] = defaultdict(dict)
    for restriction in restrictions:
        walks = finder.walks(restriction)
        if isinstance(walks, str):
            ignored[walks] += 1
            continue
        for walk in walks:
            if restriction.kind.startswith("no_"):
                bans[walk] = restriction.relation_id
            else:
                for length in range(1, len(walk)):
                    exits[walk[:length]][walk[length]] = restriction.relation_id
    for walk, allowed in exits.items():
        for arc in finder.leaving(roads.target[walk[-1]]):
            if arc not in allowed:
                bans.setdefault((*walk, arc), min(allowed.values()))
    return [(relation_id, walk) for walk, relation_id in bans.items()], ignored


class _Groups:
    """The positions of each value in an array."""

    def __init__(self, values: np.ndarray) -> None:
        self.order = np.argsort(values, kind="stable")
        self.values = values[self.order]

    def __call__(self, value: int) -> list[int]:
        return self.order[self.values.searchsorted(value) : self.values.searchsorted(value, "right")].tolist()


class _Finder:
    """Finds the arcs that a restriction's members stand for."""

    def __init__(self, roads: Roads) -> None:
        self.roads = roads
        self.on_way = _Groups(roads.arc_columns["osm_way_id"])
        self.leaving = _Groups(roads.source)

    def walks(self, restriction: Restriction) -> list[Walk] | str:
        from_ways, to_ways = (
            [way for way in ways if self.on_way(way)] for ways in (restriction.from_ways, restriction.to_ways)
        )
        if not (from_ways and to_ways and all(map(self.on_way, restriction.via_ways))):
            return "on a road that is closed or outside the map"
        found = [self._between(restriction, from_way, to_way) for from_way in from_ways for to_way in to_ways]
        return [walk for walks in found for walk in walks] or "its roads do not join in that direction"

    def _between(self, restriction: Restriction, from_way: int, to_way: int) -> list[Walk]:
        roads = self.roads
        walks = []
        for arc in self.on_way(from_way):
            if restriction.via_node is None:
                walk = self._follow(arc, restriction.via_ways)
            else:
                at_via = roads.vertex_columns["osm_node_id"][roads.target[arc]] == restriction.via_node
                walk = (arc,) if at_via else ()
            exits = self.leaving(roads.target[walk[-1]]) if walk else []
            walks += [(*walk, out) for out in exits if roads.arc_columns["osm_way_id"][out] == to_way]
        # Where a way runs on through the junction, only the sign tells which of its halves is meant.
        if len(walks) > 1 or (from_way == to_way and restriction.via_node is not None):
            return [walk for walk in walks if self._fits(walk, restriction.kind)]
        return walks

    def _follow(self, arc: int, via_ways: list[int]) -> Walk:
        """The walk from an arc along the whole of each via way, in whichever order they join."""
        roads, walk = self.roads, [arc]
        runs = [(way, run) for way in via_ways for run in self._runs(way)]
        for _ in via_ways:
            here = roads.target[walk[-1]]
            way, run = next(((way, run) for way, run in runs if roads.source[run[0]] == here), (0, []))
            if not run:
                return ()
            walk += run
            runs = [other for other in runs if other[0] != way]
        return tuple(walk)

    def _runs(self, way: int) -> list[list[int]]:
        """A way's arcs in driving order, for each direction in which it can be driven from end to end."""
        roads, arcs = self.roads, self.on_way(way)
        runs = ([arc for arc in arcs if roads.forward[arc]], [arc for arc in arcs[::-1] if not roads.forward[arc]])
        return [run for run in runs if run and np.array_equal(roads.target[run[:-1]], roads.source[run[1:]])]

    def _fits(self, walk: Walk, kind: str) -> bool:
        start, end = self.roads.headings
        if self.roads.twin[walk[0]] == walk[-1]:
            return kind.endswith(("u_turn", "entry", "exit"))
        angle = (start[walk[-1]] - end[walk[0]] + 180) % 360 - 180
        return {
            "left_turn": angle < -20,
            "right_turn": angle > 20,
            "straight_on": abs(angle) <= 45,
            "u_turn": abs(angle) > 135,
        }.get(kind.partition("_")[2], True)
