"""Small maps drawn in text.

    drawn = Drawn('''
        a---b---c
            |
            d
    ''', ways={"abc": "highway=primary", "bd": "oneway=yes"}, nodes={"b": "highway=traffic_signals"},
        relations=[("no_right_turn", "abc", "b", "bd")])
    drawn.write(tmp_path / "map.osm")

Each letter is a node. Each digit is a place but no node, for trips to start at; the rest is decoration. A way
is named by its nodes and is residential unless tagged `highway` or `route`. A letter that is not drawn is a
node missing from the file. Tags are a dict or "key=value key=value". A relation is (restriction or tags, from,
via, to); each member is a node, a way, or several with spaces between.
"""

import math
from xml.etree.ElementTree import Element, ElementTree, SubElement

from prefdb.roads.graph import ECCENTRICITY_SQUARED, EQUATOR_RADIUS_M


class Drawn:
    def __init__(self, picture, ways, nodes=None, relations=(), step_m=25, origin=(10.0, 50.0)):
        """One character is `step_m` wide and as high; the picture's top left corner is at `origin`."""
        w = 1 - ECCENTRICITY_SQUARED * math.sin(math.radians(origin[1])) ** 2
        east = math.degrees(step_m * w**0.5 / EQUATOR_RADIUS_M / math.cos(math.radians(origin[1])))
        south = math.degrees(step_m * w**1.5 / EQUATOR_RADIUS_M / (1 - ECCENTRICITY_SQUARED))
        self.places = {
            name: (round(origin[0] + column * east, 7), round(origin[1] - row * south, 7))
            for row, line in enumerate(picture.splitlines())
            for column, name in enumerate(line)
            if name.isalnum()
        }
        self.ways = ways if isinstance(ways, dict) else dict.fromkeys(ways.split(), "")
        self.nodes = nodes or {}
        self.relations = relations

    def __getitem__(self, name):
        """The longitude and latitude of a letter or digit."""
        return self.places[name]

    def point(self, name):
        """The same as EWKT, to pass as a geometry."""
        return "SRID=4326;POINT({} {})".format(*self[name])

    def node_id(self, name):
        """`chr(osm_node_id)` is the node's letter."""
        return ord(name)

    def way_id(self, name):
        """From 1, in the order given. A way that is not listed is missing from the file."""
        return [*self.ways, name].index(name) + 1

    def write(self, path):
        root = Element("osm", version="0.6")
        for name, (lon, lat) in sorted(self.places.items()):
            if name.isalpha():
                node = SubElement(root, "node", id=str(ord(name)), lon=f"{lon:.7f}", lat=f"{lat:.7f}")
                _tag(node, _tags(self.nodes.get(name, "")))
        for name, given in self.ways.items():
            way = SubElement(root, "way", id=str(self.way_id(name)))
            for letter in name:
                SubElement(way, "nd", ref=str(ord(letter)))
            tags = _tags(given)
            _tag(way, {"name": name} | ({} if "route" in tags else {"highway": "residential"}) | tags)
        for number, (given, *members) in enumerate(self.relations, 1):
            relation = SubElement(root, "relation", id=str(number))
            for role, names in zip(("from", "via", "to"), members, strict=True):
                for name in names.split():
                    kind, ref = ("node", ord(name)) if len(name) == 1 else ("way", self.way_id(name))
                    SubElement(relation, "member", type=kind, ref=str(ref), role=role)
            plain = isinstance(given, str) and "=" not in given
            _tag(relation, {"type": "restriction"} | ({"restriction": given} if plain else _tags(given)))
        ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
        return path


def _tags(given):
    return given if isinstance(given, dict) else dict(tag.split("=", 1) for tag in given.split())


def _tag(element, tags):
    for key, value in tags.items():
        SubElement(element, "tag", k=key, v=value)
