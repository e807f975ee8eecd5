"""Each real map against a second reading of its file, which shares no code with the importer."""

from collections import defaultdict
from itertools import pairwise

import osmium
import pytest

from prefdb.database import value
from prefdb.roads.load import load_roads
from prefdb.roads.osm import read_osm

MAPS = ["andorra", "heidelberg", "liechtenstein", "monaco", "reisterstown-via-restriction", "rnv-mannheim"]


class Search:
    """The stored search graph, seen as OSM ways and nodes."""

    def __init__(self, conn):
        arcs = conn.execute("""SELECT arc.id, osm_way_id, s.osm_node_id, t.osm_node_id, twin FROM arc
                               JOIN vertex s ON s.id = source JOIN vertex t ON t.id = target""").fetchall()
        self.arc = {id: rest for id, *rest in arcs}
        self.arc |= {state: self.arc[arc] for state, arc in conn.execute("SELECT id, arc_id FROM state")}
        self.entering, self.following = defaultdict(list), defaultdict(list)
        for state, (way, _, target, _) in self.arc.items():
            self.entering[way, target].append(state)
        for state, following in conn.execute("SELECT from_state, to_state FROM transition"):
            self.following[state].append(following)

    def exits(self, from_way, node, via):
        """The ways onto which one can get, and those passed on the way, along (way, far end) pairs."""
        states, seen = self.entering[from_way, node], []
        for way, end in via:
            seen.append({self.arc[after][0] for state in states for after in self.following[state]})
            arrived = []
            while states:
                states = [
                    after
                    for state in states
                    for after in self.following[state]
                    if self.arc[after][0] == way and self.arc[after][2] != self.arc[state][1]
                ]
                arrived += [state for state in states if self.arc[state][2] == end]
            states = arrived
        return [*seen, {self.arc[after][0] for state in states for after in self.following[state]}]


def plain_restrictions(path, nodes):
    """Those with no exception or condition, whose ways join end to end."""
    for relation in osmium.FileProcessor(path, osmium.osm.RELATION):
        tags, members = dict(relation.tags), defaultdict(list)
        for member in relation.members:
            members[member.role + member.type].append(member.ref)
        ways = members["fromw"] + members["viaw"] + members["tow"]
        if tags.get("type") != "restriction" or "restriction" not in tags or {"hour_on", "day_on"} & set(tags):
            continue
        if "motor" in tags.get("except", "") or len(members["fromw"] + members["tow"]) != 2 or set(ways) - nodes.keys():
            continue
        ends = [{nodes[way][0], nodes[way][-1]} for way in ways]
        joints = members["vian"] or [min(a & b, default=None) for a, b in pairwise(ends)]
        if len(joints) == len(ways) - 1 and all(j in a & b for j, (a, b) in zip(joints, pairwise(ends), strict=True)):
            yield tags["restriction"], ways, joints


@pytest.mark.parametrize("name", MAPS)
def test_no_banned_turn_and_no_wrong_way(conn, data, name):
    path = data / "osm" / f"{name}.osm.pbf"
    with conn.transaction():
        summary = load_roads(conn, read_osm(path), name)
    drawn = defaultdict(set)
    for way, forward in conn.execute("SELECT DISTINCT osm_way_id, forward FROM arc"):
        drawn[way].add(forward)
    nodes, allowed = {}, {}
    for way in osmium.FileProcessor(path, osmium.osm.WAY):
        if way.id in drawn:
            nodes[way.id] = [node.ref for node in way.nodes]
            implied = way.tags.get("highway") == "motorway" or way.tags.get("junction") == "roundabout"
            oneway = way.tags.get("oneway", "yes" if implied else "no")
            oneway = way.tags.get("oneway:motor_vehicle", oneway)
            allowed[way.id] = {"yes": {True}, "1": {True}, "true": {True}, "-1": {False}}.get(oneway, {True, False})
    assert [way for way in drawn if drawn[way] - allowed[way]] == []
    assert sum(drawn[way] != allowed[way] for way in drawn) <= len(drawn) / 500

    search = Search(conn)
    for way, source, target, _ in search.arc.values():
        order = nodes[way] if True in allowed[way] else nodes[way][::-1]
        assert len(allowed[way]) == 2 or target in order[order.index(source) + 1 :]

    restrictions = list(plain_restrictions(path, nodes))
    asked = defaultdict(set)
    for kind, ways, joints in restrictions:
        if kind.startswith("only_"):
            asked[ways[0], joints[0]].update(ways[1:])
    for kind, ways, joints in restrictions:
        exits = search.exits(ways[0], joints[0], list(zip(ways[1:-1], joints[1:], strict=True)))
        enterable = len(allowed[ways[-1]]) == 2 or nodes[ways[-1]][0 if True in allowed[ways[-1]] else -1] == joints[-1]
        if kind.startswith("no_"):
            assert ways[-1] not in exits[-1], (kind, ways)
        elif enterable:
            assert all(found <= asked[ways[0], joints[0]] for found in exits), (kind, ways)
    assert len(restrictions) >= 0.9 * summary["restrictions"]

    worst = "SELECT max(abs(length_m - ST_Length(geom::geography))) FROM arc"
    assert value(conn, worst) < 0.05
    assert summary["arcs_on_islands"] < summary["arcs"] / 10
