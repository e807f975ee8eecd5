from collections import defaultdict
from itertools import pairwise

import pytest

from prefdb.database import rows
from prefdb.roads.load import load_roads
from prefdb.roads.osm import read_osm
from tests.drawn import Drawn


class Graph:
    """A loaded drawn map, with an arc named by its two ends and a turn by its three vertices."""

    def __init__(self, conn, summary):
        self.summary = summary
        self.all_arcs = rows(
            conn,
            """SELECT chr(s.osm_node_id::int) || chr(t.osm_node_id::int) AS ends, arc.*
               FROM arc JOIN vertex s ON s.id = arc.source JOIN vertex t ON t.id = arc.target""",
        )
        self.arcs = {arc["ends"]: arc for arc in self.all_arcs}
        ends = {arc["id"]: arc["ends"] for arc in self.all_arcs}
        self.turns = {ends[t["from_arc"]] + ends[t["to_arc"]][1]: t for t in rows(conn, "SELECT * FROM turn")}
        self.next_state = defaultdict(dict)
        for turn, state, following in conn.execute("SELECT turn_id, from_state, to_state FROM transition"):
            assert turn not in self.next_state[state]
            self.next_state[state][turn] = following

    def allows(self, route):
        """Whether the search graph has a walk through these vertices."""
        state = self.arcs.get(route[:2], {}).get("id")
        for before, after in pairwise(pairwise(route)):
            state = self.next_state[state].get(self.turns.get("".join(before) + after[1], {}).get("id"))
        return state is not None

    def having(self, column):
        return {name for name, turn in self.turns.items() if turn[column]}


@pytest.fixture(scope="package")
def shared_conn(new_database):
    with new_database() as db, db.connect() as conn:
        yield conn


@pytest.fixture
def sandbox(shared_conn):
    """A connection whose work is rolled back, which is quicker than a database for each test."""
    with shared_conn.transaction(force_rollback=True):
        yield shared_conn


@pytest.fixture
def draw(sandbox, tmp_path):
    def load(*args, **options):
        roads = read_osm(Drawn(*args, **options).write(tmp_path / "map.osm"))
        return Graph(sandbox, load_roads(sandbox, roads, "drawn", "UTC"))

    return load
