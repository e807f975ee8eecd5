"""The cch_dijkstra family, against pgRouting."""

import itertools
import random

import psycopg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prefdb.database import value
from tests.cch.conftest import fill, graphs

EDGES = "SELECT * FROM edge"
COSTS = st.one_of(st.sampled_from([-1.0, 0.0, 1.0, 2.0]), st.floats(0.001, 1e6))
LINE = [(10, 1, 2, 1, 1), (11, 2, 3, 2, -1)]


@pytest.fixture
def conn(edges_conn):
    with edges_conn.transaction(force_rollback=True):
        yield edges_conn


def build(conn, edges, query=EDGES):
    fill(conn, edges)
    conn.execute("SELECT cch_build('g', %s)", [query])


def both(conn, ours, theirs, arguments, query=EDGES):
    """The rows of each function, after checking that the columns are the same."""
    found = conn.execute(f"SELECT * FROM {ours}('g', {arguments})")
    expected = conn.execute(f"SELECT * FROM {theirs}($${query}$$, {arguments})")
    assert [column[:2] for column in found.description] == [column[:2] for column in expected.description]
    return found.fetchall(), expected.fetchall()


def same_rows(found, expected, exact):
    assert [row[:exact] for row in found] == [row[:exact] for row in expected]
    for ours, theirs in zip(found, expected, strict=True):
        assert ours[exact:] == pytest.approx(theirs[exact:], rel=1e-12)


def check_steps(rows, edges, directed):
    steps = {(id, a, b, cost) for id, s, t, c, r in edges for a, b, cost in ((s, t, c), (t, s, r)) if cost >= 0}
    steps |= set() if directed else {(id, b, a, cost) for id, a, b, cost in steps}
    assert [row[0] for row in rows] == list(range(1, len(rows) + 1))
    for (start, end), group in itertools.groupby(rows, lambda row: row[2:4]):
        _, places, _, _, nodes, ids, costs, totals = zip(*group, strict=True)
        assert places == tuple(range(1, len(places) + 1))
        assert (nodes[0], nodes[-1], ids[-1], costs[-1]) == (start, end, -1, 0)
        assert len(set(nodes)) == len(nodes)
        assert set(zip(ids, nodes, nodes[1:], costs, strict=False)) <= steps
        assert list(totals) == [0, *itertools.accumulate(costs[:-1])]


@settings(max_examples=60)
@given(graph=graphs(COSTS), directed=st.booleans(), seed=st.integers(0, 99))
def test_random_graphs(edges_conn, graph, directed, seed):
    (count, edges), conn, dice = graph, edges_conn, random.Random(seed)
    ids = dice.sample([0, -1, 2**63 - 1, -(2**63) + 1, *range(1, 9), *range(2**40, 2**40 + 9)], count + 1)
    edges = [(dice.randrange(1, 2**50), ids[s], ids[t], cost, back) for s, t, cost, back in edges]
    starts, ends = (f"'{{{str(dice.choices(ids, k=6))[1:-1]}}}'::int8[]" for _ in range(2))
    pairs = f"$$SELECT * FROM unnest({starts}, {ends}) pair (source, target)$$"
    one, other = f"({starts})[1]", f"({ends})[1]"
    with conn.transaction(force_rollback=True):
        build(conn, edges)
        for form in (*map(", ".join, itertools.product((one, starts), (other, ends))), pairs):
            arguments = f"{form}, directed => {directed}"
            same_rows(*both(conn, "cch_dijkstra_cost", "pgr_dijkstraCost", arguments), 2)
            found, expected = both(conn, "cch_dijkstra", "pgr_dijkstra", arguments)
            check_steps(found, edges, directed)
            same_rows(*([row[2:] for row in rows if row[5] == -1] for rows in (found, expected)), 4)
        same_rows(*both(conn, "cch_dijkstra_cost_matrix", "pgr_dijkstraCostMatrix", f"{starts}, {directed}"), 2)


@pytest.mark.parametrize("directed", [True, False])
def test_without_ties_every_row_is_the_same(conn, directed):
    dice = random.Random(0)
    ends = [(v, v + step) for v in range(900) for step in (1, 30) if dice.random() < 0.9]
    build(conn, [(id, *pair, dice.random(), dice.uniform(-0.3, 1)) for id, pair in enumerate(ends)])
    starts, ends = dice.sample(range(900), 20), dice.sample(range(900), 20)
    same_rows(*both(conn, "cch_dijkstra", "pgr_dijkstra", f"ARRAY{starts}, ARRAY{ends}, {directed}"), 6)
    many = f"ARRAY{starts}, ARRAY{dice.sample(range(900), 300)}, {directed}"  # several blocks of targets
    same_rows(*both(conn, "cch_dijkstra_cost", "pgr_dijkstraCost", many), 2)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id, source, target, cost FROM edge",
        "SELECT cost::numeric, target::int2, 'x' AS note, source::int4, id::int2, reverse_cost::int FROM edge;",
        "SELECT id, source, target, cost, reverse_cost::real FROM edge -- a comment",
        "WITH e AS (SELECT * FROM edge) SELECT * FROM e ORDER BY id DESC",
        "SELECT id, source, target, 'Infinity'::float8 AS cost, reverse_cost FROM edge",
        "SELECT * FROM edge WHERE false",
    ],
)
def test_edge_queries(conn, query):
    build(conn, LINE, query)
    found, expected = both(conn, "cch_dijkstra", "pgr_dijkstra", "ARRAY[1, 2, 3], ARRAY[1, 2, 3]", query)
    assert found == expected
    found, expected = both(conn, "cch_dijkstra_cost_matrix", "pgr_dijkstraCostMatrix", "ARRAY[1, 2, 3]", query)
    assert found == expected


@pytest.mark.parametrize(
    "arguments", ["1, 1", "1, 99", "NULL::int, 2", "1, 2, NULL", "'{}'::int[], 2", "NULL::int[], 2", "1::int2, 3::int8"]
)
def test_odd_arguments(conn, arguments):
    build(conn, LINE)
    for functions in (("cch_dijkstra", "pgr_dijkstra"), ("cch_dijkstra_cost", "pgr_dijkstraCost")):
        found, expected = both(conn, *functions, arguments)
        assert found == expected


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("cch_dijkstra('h', 1, 2)", 'no graph "h"'),
        ("cch_dijkstra('g', ARRAY[1, NULL], 2)", "no NULL"),
        ("cch_dijkstra('g', ARRAY[[1], [2]], 2)", "one-dimensional"),
        ("cch_dijkstra('g', 'SELECT 1 AS source')", "source, target"),
        ("cch_dijkstra('g', 'SELECT 1 AS source, NULL AS target')", "no NULL"),
        ("cch_build('g', 'SELECT * FROM edge')", "already exists"),
        ("cch_build('h', 'SELECT id, source, target FROM edge')", "id, source, target, cost"),
        ("cch_build('h', NULL)", "id, source, target, cost"),
        ("cch_build('h', 'SELECT id, source, target, NULL AS cost FROM edge')", "NULL"),
        ("cch_build('h', $$SELECT id, source, target, 'NaN' AS cost FROM edge$$)", "NaN"),
        ("cch_build('h', 'SELECT id, source + 0.4 AS source, target, cost FROM edge')", "integer"),
        ("cch_refresh('h')", 'no graph "h"'),
        ("cch_drop('h')", 'no graph "h"'),
    ],
)
def test_errors_name_the_cause(conn, statement, message):
    build(conn, LINE)
    with pytest.raises(psycopg.Error) as error:
        conn.execute(f"SELECT * FROM {statement}")
    assert message in error.value.diag.message_primary


def total(conn):
    return value(conn, "SELECT agg_cost FROM cch_dijkstra_cost('g', 1, 3)")


def test_a_very_long_path_is_whole(conn):
    chain = "SELECT i AS id, i AS source, i + 1 AS target, 1.0 / i AS cost FROM generate_series(1, 70000) i"
    build(conn, [], chain)
    same_rows(*both(conn, "cch_dijkstra", "pgr_dijkstra", "1, 70001", chain), exact=6)


def test_a_graph_is_a_snapshot_and_new_costs_keep_the_ordering(conn):
    written = "SELECT ctid::text FROM bundle_chunk WHERE name LIKE '%hierarchy'"
    build(conn, LINE)
    before = value(conn, written)
    conn.execute("UPDATE edge SET cost = 5, reverse_cost = 7 WHERE id = 11")
    assert total(conn) == 3
    conn.execute("SELECT cch_refresh('g')")
    assert (total(conn), value(conn, written)) == (6, before)
    conn.execute("INSERT INTO edge VALUES (12, 1, 3, 4, -1); SELECT cch_refresh('g')")
    assert total(conn) == 4
    assert value(conn, written) != before


def test_other_connections_see_only_what_is_committed(db):
    query = "SELECT 1 AS id, 1 AS source, 3 AS target, cost FROM public.price"
    with db.connect() as writer, db.connect() as reader:
        writer.execute("CREATE TABLE public.price AS SELECT 3 AS cost")
        writer.execute("SELECT cch_build('g', %s)", [query])
        with writer.transaction(force_rollback=True):
            writer.execute("UPDATE public.price SET cost = 4; SELECT cch_refresh('g')")
            assert (total(writer), total(reader)) == (4, 3)
            writer.execute("SELECT cch_drop('g')")
        assert (total(writer), total(reader)) == (3, 3)
        writer.execute("UPDATE public.price SET cost = 5; SELECT cch_refresh('g')")
        assert total(reader) == 5
        writer.execute("SELECT cch_drop('g')")
        assert value(reader, "SELECT count(*) FROM bundle_chunk") == 0
        with pytest.raises(psycopg.errors.UndefinedObject):
            total(reader)
