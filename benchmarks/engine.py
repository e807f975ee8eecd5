"""The CCH beside RoutingKit, both in this process, on a map's turn graph."""

import numpy as np
import routingkit_cch as routingkit

from benchmarks.measures import Row, compare, timed
from benchmarks.workload import Workload
from prefdb_pl import cch

PAIRS, RUNS = 20_000, 7
_GRAPH = """SELECT from_arc, to_arc, ceil(100 * duration), ST_X(ST_StartPoint(geom)), ST_Y(ST_StartPoint(geom)),
                   least(arc.id, twin)
            FROM turn JOIN arc ON arc.id = to_arc ORDER BY from_arc, to_arc"""


def measure(work: Workload) -> list[Row]:
    with work.db.connect() as conn:
        table = np.array(conn.execute(_GRAPH, binary=True).fetchall())
    ids, ends = np.unique(table[:, :2], return_inverse=True)
    (tail, head), cost = ends.reshape(-1, 2).T, table[:, 2].astype(np.float32)
    place = np.tile(table[0, 3:5], (len(ids), 1))
    road = ids.copy()
    place[head], road[head] = table[:, 3:5], table[:, 5]
    random = np.random.default_rng(0)
    sources, targets = random.integers(len(ids), size=(2, PAIRS))

    engine = cch.Cch(cch.build(len(ids), tail, head, road))
    weight, costs = engine.customize(cost), cch.lanes(len(cost))
    costs[:] = np.ceil(cost[:, None] * random.uniform(0.5, 2, costs.shape))
    weights = engine.customize(costs)

    graph = tail.tolist(), head.tolist()
    order = routingkit.compute_order_inertial(len(ids), *graph, *place.T[::-1].tolist())
    theirs = routingkit.CCHMetric(routingkit.CCH(order, *graph, True), cost.astype(int).tolist())
    query, pairs = routingkit.CCHQuery(theirs), np.column_stack([sources, targets]).tolist()

    def our_paths(_: int) -> np.ndarray:
        """With a new metric each time: pruning counts, and no shortcut is unpacked yet."""
        return engine.paths(engine.metric(cost, weight, PAIRS), sources, targets)[0]

    def their_paths(_: int) -> None:
        for pair in pairs:
            query.run(*pair).arc_path  # noqa: B018 - unpacking is the point

    our_seconds, [found, *_] = timed(our_paths, range(RUNS))
    expected = np.array([query.run(*pair).distance for pair in pairs[:2000]], float)
    np.testing.assert_allclose(found[:2000], np.nan_to_num(expected, nan=np.inf), rtol=1e-6)
    their_seconds, _ = timed(their_paths, range(3))
    query = None  # its metric cannot change while a query holds it
    resets, _ = timed(theirs.reset, (lane.astype(int).tolist() for lane in costs.T))
    one, _ = timed(lambda _: engine.customize(cost, weight), range(RUNS))
    sixteen, _ = timed(lambda _: engine.customize(costs, weights), range(RUNS))
    return [
        compare("Customize 1 metric", one, "RoutingKit", resets, 6),
        compare("Customize 16 metrics", sixteen, "RoutingKit", [sum(resets)], 25),
        compare(
            "Path query in a batch", np.divide(our_seconds, PAIRS), "RoutingKit", np.divide(their_seconds, PAIRS), 4
        ),
    ]
