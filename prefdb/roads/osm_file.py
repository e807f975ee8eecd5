"""Stream an OpenStreetMap file, keeping what cars need."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import osmium
from osmium.filter import KeyFilter

from prefdb.errors import PrefdbError
from prefdb.roads.graph import check_size
from prefdb.roads.restrictions import Restriction, read_restriction
from prefdb.roads.tags import NODE_KEYS, WAY_KEYS, Node, Way, read_node, read_way

NOWHERE = (float("nan"), float("nan"))
WKB_HEADER_DIGITS = 18


@dataclass
class OsmFile:
    """The drivable ways, with their nodes end to end. A node that the file lacks is at NaN."""

    path: Path
    way_ids: list[int] = field(default_factory=list)
    way_names: list[str | None] = field(default_factory=list)
    way_kinds: list[int] = field(default_factory=list)
    way_sizes: list[int] = field(default_factory=list)
    kinds: list[Way] = field(default_factory=list)
    node_ids: array = field(default_factory=lambda: array("q"))
    coordinates: array = field(default_factory=lambda: array("d"))
    nodes: dict[int, Node] = field(default_factory=dict)
    restrictions: list[Restriction] = field(default_factory=list)
    dropped_ways: Counter[str] = field(default_factory=Counter)
    ignored_restrictions: Counter[str] = field(default_factory=Counter)

    def read(self) -> "OsmFile":
        if not self.path.is_file():
            raise PrefdbError(f"There is no file {self.path}. Check the path.")
        if not self.path.stat().st_size:
            raise PrefdbError(f"{self.path} is empty. Download it again.")
        locations = osmium.NodeLocationsForWays(osmium.index.create_map("flex_mem"))
        locations.ignore_errors()
        try:
            # Nodes have a pass of their own because Overpass writes them after the ways.
            for node in self._stream(osmium.osm.NODE, locations, KeyFilter(*NODE_KEYS)):
                if any(meaning := read_node(dict(node.tags))):
                    self.nodes[node.id] = meaning
            self._read_ways(self._stream(osmium.osm.WAY, KeyFilter("highway", "route"), locations))
            for relation in self._stream(osmium.osm.RELATION, KeyFilter("type")):
                if relation.tags["type"].startswith("restriction"):
                    self._add_restriction(relation)
        except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
            raise PrefdbError(
                f"Cannot read {self.path} as OpenStreetMap data: {error}. "
                "It must be complete, and its name must end in .pbf, .osm, .osm.gz or .osm.bz2."
            ) from error
        return self

    def _stream(self, entities: osmium.osm.osm_entity_bits, *handlers: Any) -> Iterable[Any]:
        file_format = re.split(r"[^a-z0-9.]", self.path.name.lower())[-1]
        stream = osmium.FileProcessor(osmium.io.File(self.path.absolute(), file_format), entities)
        for handler in handlers:
            stream.with_filter(handler)
        return stream

    def _read_ways(self, ways: Iterable[osmium.osm.Way]) -> None:
        known: dict[tuple[tuple[str, str], ...], int | str] = {}
        seen: set[int] = set()
        wkb = osmium.geom.WKBFactory()
        for way in ways:
            if way.id in seen:
                continue
            tags = dict(islice(way.tags, len(way.tags)))  # running off the end costs a C++ exception
            telling = tuple(tag for tag in tags.items() if tag[0] in WAY_KEYS)
            if (kind := known.get(telling)) is None:
                kind = known[telling] = self._add_kind(dict(telling))
            if isinstance(kind, str):
                self.dropped_ways[kind] += 1
                continue
            seen.add(way.id)
            check_size(len(seen))
            node_ids = [node.ref for node in way.nodes]
            self.way_ids.append(way.id)
            self.way_names.append(tags.get("name") or tags.get("ref"))
            self.way_kinds.append(kind)
            self.way_sizes.append(len(node_ids))
            self.node_ids.extend(node_ids)
            try:
                line = wkb.create_linestring(way, osmium.geom.ALL)
                self.coordinates.frombytes(bytes.fromhex(line[WKB_HEADER_DIGITS:]))
            except (osmium.InvalidLocationError, RuntimeError):
                for node in way.nodes:
                    self.coordinates.extend(self._locate(node))

    def _add_kind(self, tags: dict[str, str]) -> int | str:
        way = read_way(tags)
        if isinstance(way, str):
            return way
        self.kinds.append(way)
        return len(self.kinds) - 1

    def _locate(self, node: osmium.osm.NodeRef) -> tuple[float, float]:
        if node.location.valid():
            return node.lon, node.lat
        return self._unsaved_nodes.get(node.ref, NOWHERE) if node.ref < 0 else NOWHERE

    @cached_property
    def _unsaved_nodes(self) -> dict[int, tuple[float, float]]:
        """Editors give new nodes negative ids, which osmium's location table does not hold."""
        nodes = self._stream(osmium.osm.NODE)
        return {node.id: (node.lon, node.lat) for node in nodes if node.id < 0 and node.location.valid()}

    def _add_restriction(self, relation: osmium.osm.Relation) -> None:
        members = [(member.role, member.type, member.ref) for member in relation.members]
        restriction = read_restriction(relation.id, dict(relation.tags), members)
        if isinstance(restriction, str):
            self.ignored_restrictions[restriction] += 1
        else:
            self.restrictions.append(restriction)
