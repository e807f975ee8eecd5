"""The CCH itself, against pgRouting."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prefdb_pl import cch
from tests.cch.conftest import fill, graphs


def expected_costs(conn, count, tail, head, cost):
    is_open = np.flatnonzero(np.isfinite(cost))
    fill(conn, [(int(edge), int(tail[edge]), int(head[edge]), float(cost[edge]), -1) for edge in is_open])
    table = np.where(np.eye(count, dtype=bool), 0, np.inf)
    for start, end, total in conn.execute(
        "SELECT * FROM pgr_dijkstraCost('SELECT * FROM edge', %(all)s::int8[], %(all)s::int8[])",
        {"all": list(range(count))},
    ):
        table[start, end] = total
    return table.ravel()


def check_paths(engine, metric, count, tail, head, expected, simple=True):
    sources, targets = np.divmod(np.arange(count * count), count)
    costs, first, edges = engine.paths(metric, sources, targets)
    tolerance = 1e-5 if metric.cost.dtype == np.float32 else 1e-13
    np.testing.assert_allclose(costs, expected, rtol=tolerance)
    for pair in np.flatnonzero(np.isfinite(costs)):
        path = edges[first[pair] : first[pair + 1]]
        nodes = [sources[pair], *head[path]]
        assert [*tail[path], targets[pair]] == nodes
        assert len(set(nodes)) == len(nodes) or not simple
        assert metric.cost[path].sum(dtype=float) == pytest.approx(costs[pair], rel=tolerance)


COSTS = st.one_of(st.sampled_from([0.0, 1.0, 2.0, np.inf]), st.floats(0.001, 1000))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@given(graph=graphs(COSTS))
def test_paths_match_pgrouting(edges_conn, dtype, graph):
    count, edges = graph
    tail, head, cost, _ = np.array(edges).reshape(-1, 4).T
    tail, head, cost = tail.astype(int), head.astype(int), cost.astype(dtype)
    engine = cch.Cch(cch.build(count, tail, head))
    expected = expected_costs(edges_conn, count, tail, head, cost)
    for queries in (0, 10_000):  # with and without pruning and room to remember shortcuts
        check_paths(engine, engine.metric(cost, queries=queries), count, tail, head, expected)


def dense_graph(seed, count=60):
    """Dense enough that the upper hierarchy is customized in fans."""
    random = np.random.default_rng(seed)
    tail, head = random.integers(count, size=(2, 8 * count))
    engine = cch.Cch(cch.build(count, tail, head))
    assert len(engine.triangles.fan)
    return random, count, tail, head, engine


@pytest.mark.parametrize(("seed", "free"), [*itertools.product(range(2), [0, 0.5, 1])])
def test_dense_graphs_with_many_free_edges(edges_conn, seed, free):
    random, count, tail, head, engine = dense_graph(seed)
    cost = random.random(len(tail)) * (random.random(len(tail)) >= free)
    expected = expected_costs(edges_conn, count, tail, head, cost)
    check_paths(engine, engine.metric(cost, queries=10_000), count, tail, head, expected)


def test_costs_of_very_different_sizes(edges_conn):
    random, count, tail, head, engine = dense_graph(2)
    cost = (10.0 ** random.integers(-12, 6, len(tail))).astype(np.float32)
    expected = expected_costs(edges_conn, count, tail, head, cost)
    check_paths(engine, engine.metric(cost, queries=10_000), count, tail, head, expected, simple=False)


def test_each_lane_is_customized_as_it_would_be_alone():
    random, _, tail, _, engine = dense_graph(3)
    costs = cch.lanes(len(tail))
    costs[:] = random.choice([0, 1, 2.5, 1e4, np.inf], costs.shape) * (0.5 + random.random(costs.shape))
    weights = engine.customize(costs)
    for lane in range(cch.LANES):
        np.testing.assert_array_equal(weights[:, lane], engine.customize(costs[:, lane].copy()))


def test_an_empty_graph():
    none = np.empty(0, np.int64)
    engine = cch.Cch(cch.build(0, none, none))
    assert len(engine.paths(engine.metric(np.empty(0)), none, none)[0]) == 0
