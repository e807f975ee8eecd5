"""A generated town, or a region of them, as an OpenStreetMap file.

Streets follow a bent lattice, in which (0, 0) is the town's centre and a unit is one block. The river and
the ring motorway cut it, and only a few roads join one town to the next, so the network has the small
separators of a real one.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise, product
from pathlib import Path
from random import Random

import osmium
from osmium.osm import mutable

Place = tuple[int, int]
Tags = dict[str, str]

CENTRE = (9.6, 56.8)  # of the first town; the others lie east and south of it
TOWN_SEGMENTS = 2_530
BLOCK_M = 105
RADIUS = 24
TOWN_SPACING = 60
RING_RADIUS = 20.5
RING_NODES = 120
RIVER = 3.5
MAIN_SPACING = 6
THROUGH_ROADS = (-12, 0, 12)
TUNNEL = 6
MAIN_ROADS = {0: ("primary", "60", "4"), 12: ("secondary", "50", "2")}
STEMS = """Alder Ash Baker Beech Birch Brook Castle Cedar Chapel Cherry Church Clover Cooper Elm Fern Forge Garden
    Harbour Hazel Heather Holly Ivy Lark Linden Maple Market Meadow Mill Oak Orchard Park Pine Poplar Quarry Rose
    Rowan School Spring Station Stone Tanner Thorn Tower Vine Weaver Well Willow Wren Yew"""


def write_town(path: Path, seed: int = 0, size: int = TOWN_SEGMENTS) -> Path:
    """Write about `size` road segments, at least one town's, as XML or PBF according to the path's suffix."""
    count = max(1, round(size / TOWN_SEGMENTS))
    columns = math.ceil(math.sqrt(count))
    with osmium.SimpleWriter(path, overwrite=True) as writer:
        sheet, random = _Sheet(writer), Random(seed)
        gates: dict[Place, dict[tuple[int, int], list[int]]] = {}
        for row, column in (divmod(number, columns) for number in range(count)):
            gates[column, row] = _Town(sheet, random, column * TOWN_SPACING, -row * TOWN_SPACING).draw()
            for axis, neighbour, side in ((0, (column - 1, row), -1), (1, (column, row - 1), 1)):
                if neighbour in gates:
                    _join(sheet, gates[column, row][axis, side], gates[neighbour][axis, -side])
        sheet.finish()
    return path


def _join(sheet: "_Sheet", here: list[int], there: list[int]) -> None:
    """A motorway and country roads between the facing sides of two towns."""
    sheet.way([here[0], there[1]], {"highway": "motorway", "ref": "M2"})
    sheet.way([there[0], here[1]], {"highway": "motorway", "ref": "M2"})
    for ends in zip(here[2:], there[2:], strict=True):
        sheet.way(list(ends), {"highway": "secondary", "maxspeed": "80"})


class _Sheet:
    """Numbers and writes objects. Ways and relations wait, as a file has its nodes first."""

    def __init__(self, writer: osmium.SimpleWriter) -> None:
        self.writer = writer
        self.nodes = 0
        self.ways: list[tuple[list[int], Tags]] = []
        self.relations: list[tuple[list[tuple[str, int, str]], Tags]] = []

    def node(self, x: float, y: float, tags: Tags | None = None) -> int:
        self.nodes += 1
        degrees = BLOCK_M / 111_320
        place = CENTRE[0] + x * degrees / math.cos(math.radians(CENTRE[1])), CENTRE[1] + y * degrees
        self.writer.add_node(mutable.Node(id=self.nodes, location=place, tags=tags))
        return self.nodes

    def way(self, nodes: list[int], tags: Tags) -> int:
        self.ways.append((nodes, tags))
        return len(self.ways)

    def restriction(self, kind: str, from_way: int, via: tuple[str, int], to_way: int) -> None:
        members = [("w", from_way, "from"), (*via, "via"), ("w", to_way, "to")]
        self.relations.append((members, {"type": "restriction", "restriction": kind}))

    def finish(self) -> None:
        for number, (nodes, tags) in enumerate(self.ways, 1):
            self.writer.add_way(mutable.Way(id=number, nodes=nodes, tags=tags))
        for number, (members, tags) in enumerate(self.relations, 1):
            self.writer.add_relation(mutable.Relation(id=number, members=members, tags=tags))


def _place(axis: int, line: int, along: int) -> Place:
    """Axis 0 runs east and axis 1 north."""
    return (line, along) if axis else (along, line)


class _Town:
    def __init__(self, sheet: _Sheet, random: Random, east: int, north: int) -> None:
        self.sheet, self.random, self.origin = sheet, random, (east, north)
        self.phases = [random.uniform(0, math.tau) for _ in range(4)]
        self.junctions: dict[Place, int] = {}
        self.roundabouts: dict[Place, list[int]] = {}
        # The way that starts, and the way that ends, at a place on an axis.
        self.way_from: dict[tuple[int, Place], int] = {}
        self.way_to: dict[tuple[int, Place], int] = {}

    def draw(self) -> dict[tuple[int, int], list[int]]:
        """Returns for each (axis, side) the nodes of the motorway out, the motorway in, and the through roads."""
        for place in self.random.sample([*product((-12, -6, 6, 12), (-12, -6, 12))], 4):
            circle = [self._polar(0.18, step / 8, place) for step in range(8)]
            self.sheet.way([*circle, circle[0]], {"highway": "secondary", "junction": "roundabout"})
            self.roundabouts[place] = circle
        for (axis, line), blocks in self._blocks().items():
            self._street(axis, line, blocks)
        self._restrictions()
        river = [self._node(x, RIVER) for x in range(-RADIUS - 2, RADIUS + 3)]
        self.sheet.way(river, {"waterway": "river", "name": "River Wend"})
        ring = self._ring()
        return {
            (axis, side): [ring[at - 1], ring[at + 1]]
            + [self._junction(_place(axis, line, side * RADIUS)) for line in THROUGH_ROADS]
            for quarter, (axis, side) in enumerate([(0, 1), (1, 1), (0, -1), (1, -1)])
            for at in [quarter * RING_NODES // 4 - 6]
        }

    def _node(self, x: float, y: float, jitter: float = 0, tags: Tags | None = None) -> int:
        a, b, c, d = self.phases
        bent_x = x + 1.3 * math.sin(y / 7 + a) + 0.5 * math.sin((x + y) / 4 + b)
        bent_y = y + 1.3 * math.sin(x / 6 + c) + 0.5 * math.sin((x - y) / 5 + d)
        dx, dy = (self.random.uniform(-jitter, jitter) for _ in "xy")
        return self.sheet.node(self.origin[0] + bent_x + dx, self.origin[1] + bent_y + dy, tags)

    def _polar(self, radius: float, turns: float, centre: Place = (0, 0)) -> int:
        angle = turns * math.tau
        return self._node(centre[0] + radius * math.cos(angle), centre[1] + radius * math.sin(angle))

    def _junction(self, place: Place, axis: int = 0, side: int = 1) -> int:
        """The node at a place; on a roundabout, the one that faces this side of this axis."""
        if place in self.roundabouts:
            return self.roundabouts[place][2 * axis + (0 if side > 0 else 4)]
        if place not in self.junctions:
            main = [line % MAIN_SPACING == 0 for line in place]
            signals = all(main) and math.hypot(*place) < RING_RADIUS - 2
            tags = {"highway": "traffic_signals"} if signals else None
            self.junctions[place] = self._node(*place, 0.03 if any(main) else 0.2, tags)
        return self.junctions[place]

    def _blocks(self) -> dict[tuple[int, int], dict[int, Tags]]:
        """For each line, the blocks that have a road: all that reach a main road, with some loops left open."""
        lines = range(-RADIUS, RADIUS + 1)
        blocks = [(at, tags) for at in product((0, 1), lines, lines[:-1]) if (tags := self._road(*at))]
        self.random.shuffle(blocks)
        side_street = {"highway": "residential"}
        blocks.sort(key=lambda block: block[1] == side_street)
        parent: dict[Place, Place] = {}

        def root(place: Place) -> Place:
            while place in parent:
                parent[place] = parent.get(parent[place], parent[place])
                place = parent[place]
            return place

        built = []
        for (axis, line, along), tags in blocks:
            start, end = root(_place(axis, line, along)), root(_place(axis, line, along + 1))
            if start != end:
                parent[start] = end
            if start != end or tags != side_street or self.random.random() > math.hypot(line, along) / RADIUS:
                built.append((axis, line, along, tags))
        streets: dict[tuple[int, int], dict[int, Tags]] = defaultdict(dict)
        for axis, line, along, tags in sorted(built):
            if root(_place(axis, line, along)) == root((0, 0)):
                streets[axis, line][along] = tags
        return streets

    def _road(self, axis: int, line: int, along: int) -> Tags | None:
        """The road that may run from one place on a line to the next."""
        near, far = sorted(math.hypot(line, end) for end in (along, along + 1))
        crosses_river = axis == 1 and along < RIVER < along + 1
        if line not in THROUGH_ROADS and (far > RADIUS + 1 or (crosses_river and line != TUNNEL)):
            return None
        if line % MAIN_SPACING == 0:
            road_class, limit, lanes = MAIN_ROADS.get(abs(line), ("tertiary", "40", "2"))
            tags = {"highway": road_class, "maxspeed": limit, "lanes": lanes, "lit": "yes"}
            if crosses_river and line == TUNNEL:
                return tags | {"tunnel": "yes"}
            return tags | {"bridge": "yes"} if crosses_river or near < RING_RADIUS <= far else tags
        if near - 0.5 < RING_RADIUS < far + 0.5:
            return None
        if abs(line) < MAIN_SPACING and -MAIN_SPACING <= along < (0 if axis else MAIN_SPACING):
            return {"highway": "residential", "oneway": "yes" if line % 2 else "-1", "maxspeed": "30"}
        return {"highway": "residential"}

    def _street(self, axis: int, line: int, blocks: dict[int, Tags]) -> None:
        main = line % MAIN_SPACING == 0
        suffixes = (["Road"], ["Avenue"]) if main else (["Street", "Row", "Close"], ["Lane", "Way", "Walk"])
        for run, tags in _runs(blocks):
            start, end = _place(axis, line, run[0]), _place(axis, line, run[-1] + 1)
            nodes = [self._junction(start, axis, 1)]
            for along in run:
                calmed = not main and self.random.random() < 0.06
                x, y = (line, along + 0.5) if axis else (along + 0.5, line)
                nodes.append(self._node(x, y, 0.02 if main else 0.1, {"traffic_calming": "hump"} if calmed else None))
                nodes.append(self._junction(_place(axis, line, along + 1), axis, -1))
            district = 0 if main else run[0] // (2 * MAIN_SPACING)
            stem = STEMS.split()[(11 * line + 17 * district + 5 * axis) % (2 * RADIUS + 1)]
            name = f"{stem} {suffixes[axis][district % len(suffixes[axis])]}"
            self.way_from[axis, start] = self.way_to[axis, end] = self.sheet.way(nodes, tags | {"name": name})

    def _restrictions(self) -> None:
        """No left turn off the eastbound high street at two crossings, and one such ban via a way."""
        for place in ((-6, 0), (12, 0)):
            via = "n", self._junction(place)
            self.sheet.restriction("no_left_turn", self.way_to[0, place], via, self.way_from[1, place])
        via = "w", self.way_from[0, (0, 0)]
        self.sheet.restriction("no_right_turn", self.way_to[1, (0, 0)], via, self.way_to[1, (6, 0)])

    def _ring(self) -> list[int]:
        """Two carriageways, with slip roads to each through road. Returns the outer one's nodes."""
        for sense in (-1, 1):  # the inner runs clockwise, the outer anticlockwise
            steps = [sense * step / RING_NODES for step in range(RING_NODES + 1)]
            nodes = [self._polar(RING_RADIUS + 0.12 * sense, turns) for turns in steps[:-1]]
            north = [RING_RADIUS * math.sin(turns * math.tau) > RIVER for turns in steps]
            for step, ends in enumerate(pairwise([*nodes, nodes[0]])):
                tags = {"highway": "motorway", "name": "Ring Road", "ref": "M1", "maxspeed": "110", "lanes": "2"}
                self.sheet.way(list(ends), tags | {"bridge": "yes"} if north[step] != north[step + 1] else tags)
            for axis, line, side in product((0, 1), THROUGH_ROADS, (-1, 1)):
                along = math.sqrt(RING_RADIUS**2 - line**2)
                x, y = (line, side * along) if axis else (side * along, line)
                at = round(sense * math.atan2(y, x) / math.tau * RING_NODES)
                junction = self._junction(_place(axis, line, side * round(along + sense)))
                for ends in ((nodes[(at - 2) % RING_NODES], junction), (junction, nodes[(at + 2) % RING_NODES])):
                    self.sheet.way(list(ends), {"highway": "motorway_link", "oneway": "yes"})
        return nodes


def _runs(blocks: dict[int, Tags]) -> Iterator[tuple[list[int], Tags]]:
    """Neighbouring blocks with the same tags, as far as the next main road."""
    for (*_, tags), run in groupby(
        enumerate(blocks), lambda item: (item[1] - item[0], item[1] // MAIN_SPACING, blocks[item[1]])
    ):
        yield [along for _, along in run], tags
