"""The SQL functions, called from a client, beside pgRouting, Valhalla and OSRM."""

import numpy as np

from benchmarks.measures import Row, compare, timed
from benchmarks.peers import Peer
from benchmarks.workload import Workload
from prefdb.database import Connection, value

CALLS, SLOW_CALLS = 1000, 100
ROUTE = "SELECT personal_route(%s::text, ST_Point(%s, %s), ST_Point(%s, %s), %s)"
_EDGES = "SELECT id, source, target, cost, reverse_cost FROM edge"
_PGROUTING_TABLES = """
    CREATE TEMP TABLE edge AS
    SELECT arc.id, arc.source, arc.target, arc.duration_s AS cost, coalesce(twin.duration_s, -1) AS reverse_cost, arc.geom
    FROM arc LEFT JOIN arc twin ON twin.id = arc.twin WHERE arc.twin IS NULL OR arc.id < arc.twin;
    CREATE INDEX ON edge (id);
    CREATE INDEX ON edge USING gist (geom);
    CREATE TEMP TABLE ban AS
    SELECT ARRAY(SELECT least(id, twin)::bigint FROM unnest(arcs) WITH ORDINALITY step (id) JOIN arc USING (id)
                 ORDER BY ordinality) AS path, 1e6::float8 AS cost
    FROM restriction;
    ANALYZE edge, ban"""
_PGROUTING_ROUTE = f"""
    SELECT ST_LineMerge(ST_Collect(edge.geom))
    FROM pgr_trsp_withPoints('{_EDGES}', 'SELECT * FROM ban', (
        SELECT string_agg(format('SELECT %%s AS pid, %%s AS edge_id, %%s::float8 AS fraction',
                                 pid, id, ST_LineLocatePoint(geom, point)), ' UNION ALL ')
        FROM (VALUES (1, ST_Point(%s, %s, 4326)), (2, ST_Point(%s, %s, 4326))) ends (pid, point),
             LATERAL (SELECT * FROM edge ORDER BY geom <-> point LIMIT 1) nearest), -1, -2, 'b') path
    JOIN edge ON edge.id = path.edge"""


def from_client(conn: Connection, query: str, inputs: list) -> tuple[list[float], list]:
    """After a few calls that are not counted, which load the server's code."""
    for given in inputs[-max(1, len(inputs) // 20) :]:
        conn.execute(query, given, prepare=True, binary=True)
    return timed(lambda given: conn.execute(query, given, prepare=True, binary=True).fetchall(), inputs)


def dijkstra(work: Workload) -> list[Row]:
    with work.db.connect() as conn, conn.transaction(force_rollback=True):
        conn.execute(_PGROUTING_TABLES)
        conn.execute("SELECT cch_build('benchmark', %s)", [_EDGES])
        vertices = value(conn, "SELECT array_agg(DISTINCT source) FROM edge")
        pairs = np.random.default_rng(0).choice(vertices, (CALLS, 2)).tolist()
        call = "SELECT * FROM {}, %s::bigint, %s::bigint)"
        ours, found = from_client(conn, call.format("cch_dijkstra('benchmark'"), pairs)
        theirs, expected = from_client(conn, call.format(f"pgr_dijkstra('{_EDGES}'"), pairs[: _slow_calls(work)])
    totals = ([path[-1][-1] if path else np.inf for path in paths] for paths in (found[: len(expected)], expected))
    np.testing.assert_allclose(*totals, rtol=1e-12)
    return [compare("`cch_dijkstra`, one pair", ours, "`pgr_dijkstra`", theirs, 150)]


def single(work: Workload) -> list[Row]:
    requests = work.requests(CALLS)
    pairs = [request[1:5] for request in requests]
    with work.db.connect() as conn:
        ours, lines = from_client(conn, ROUTE, requests)
        conn.execute(_PGROUTING_TABLES)
        pgrouting, _ = from_client(conn, _PGROUTING_ROUTE, pairs[: _slow_calls(work)])
    if sum(line is not None for [(line,)] in lines) < 0.99 * len(lines):
        raise AssertionError("prefdb found too few routes")
    valhalla = [route.seconds_taken for route in Peer("valhalla", work.osm).routes(pairs) if route]
    return [
        compare("`personal_route`", ours, "pgRouting, snapping and restrictions", pgrouting, 150),
        compare("`personal_route`", ours, "Valhalla", valhalla, 5),
    ]


def batches(work: Workload) -> list[Row]:
    osrm, pairs = Peer("osrm", work.osm), [request[1:5] for request in work.requests()]
    routes = osrm.routes(pairs)
    theirs = [np.mean([route.seconds_taken for route in routes if route])]
    rows = []
    with work.db.connect() as conn:
        for name, columns in (
            ("one driver and time", "(SELECT min(driver) FROM request) AS driver"),
            ("mixed drivers", "driver"),
            ("mixed drivers and times", "driver, depart_at"),
        ):
            requests = f"SELECT id, origin, destination, {columns} FROM request ORDER BY id"
            seconds, _ = from_client(conn, "SELECT * FROM personal_routes(%s)", [[requests]] * 5)
            rows.append(
                compare(f"`personal_routes`, a route, {name}", np.divide(seconds, len(pairs)), "OSRM", theirs, 2)
            )
        fastest = conn.execute("SELECT distance_m FROM personal_routes(%s, 'fastest')", [requests]).fetchall()
    # The two read speeds from a map differently, so their fastest routes are only alike.
    ratios = [
        ours / route.distance_m
        for (ours,), route in zip(fastest, routes, strict=True)
        if ours and route and route.distance_m
    ]
    np.testing.assert_allclose(np.median(ratios), 1, atol=0.05)
    return rows


def matrix(work: Workload) -> list[Row]:
    requests = work.requests(100)
    theirs = Peer("osrm", work.osm).matrix_seconds([r[1:3] for r in requests], [r[3:5] for r in requests], CALLS // 10)
    query = """SELECT cell.* FROM (SELECT array_agg(origin) AS origins, array_agg(destination) AS destinations
                                   FROM request WHERE id <= 100) ends, personal_matrix(%s::text, origins, destinations, %s) cell"""
    with work.db.connect() as conn:

        def ask(given: tuple) -> None:
            """The rows arrive, but like OSRM's do not become Python objects."""
            conn.execute(query, (given[0], given[5]), prepare=True, binary=True)

        same, mixed = timed(ask, requests[:1] * 101)[0][1:], timed(ask, requests)[0]
    return [
        compare("`personal_matrix`, 100 x 100, one driver and time", same, "OSRM", theirs, 2),
        compare("`personal_matrix`, 100 x 100, a new driver and time each call", mixed, "OSRM", theirs, 2),
    ]


def _slow_calls(work: Workload) -> int:
    return SLOW_CALLS if work.segments < 200_000 else SLOW_CALLS // 10
