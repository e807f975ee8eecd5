"""Every way to ask gives the same answer, and it is pgRouting's."""

import numpy as np
import pytest

from prefdb.database import rows, value
from prefdb.roads.importing import import_osm
from tests.routing.conftest import MEASURES, assert_same, make_requests

ALONE = "SELECT s.* FROM ({}) r, personal_route_summary(driver, origin, destination, depart_at {}) s"
# Enough requests share one time of day to have their costs customized.
TOGETHER = "SELECT id, '2' AS driver, origin, destination, timestamptz '2024-03-04 08:00Z' AS depart_at FROM request"


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("query", ["SELECT * FROM request", TOGETHER])
def test_batches_match_single_routes(town, query, closed):
    if closed:
        town.execute("INSERT INTO closure (arc_id, ends_at) SELECT id, '2024-03-04 12:00Z' FROM arc WHERE id % 97 = 0")
    batch, alone = rows(town, "SELECT * FROM personal_routes(%s)", query), rows(town, ALONE.format(query, ""))
    assert_same(batch, alone)
    for column in ("status", "preference_used", "known_driver"):
        assert [row[column] for row in batch] == [row[column] for row in alone]
    assert sum(row["status"] == "ok" for row in batch) > 100


@pytest.mark.parametrize("more", ["", ", preference => 'fastest'", """, weights => '{"duration": 1, "u_turn": 9}'"""])
def test_a_matrix_matches_single_routes(town, more):
    few = f"({TOGETHER} WHERE id <= 12)"
    cells = rows(
        town,
        f"""SELECT cell.* FROM (SELECT array_agg(origin) a, array_agg(destination) b, max(depart_at) t FROM {few} r) r,
                               personal_matrix('2', a, b, t {more}) cell""",
    )
    pairs = f"SELECT a.driver, a.origin, b.destination, a.depart_at FROM {few} a, {few} b ORDER BY a.id, b.id"
    assert_same(cells, rows(town, ALONE.format(pairs, more)))


def test_steps_add_up_and_are_pgroutings_cheapest(town):
    """Any stretch of a cheapest route is itself the cheapest between its ends."""
    for request in rows(town, "SELECT * FROM request WHERE id <= 15"):
        asked = "FROM request, {}(driver, {} depart_at) found WHERE request.id = " + str(request["id"])
        ends = "origin, destination,"
        [summary] = rows(town, "SELECT found.* " + asked.format("personal_route_summary", ends))
        steps = rows(town, "SELECT found.* " + asked.format("personal_route_steps", ends))
        assert_same([{name: sum(step[name] for step in steps) for name in MEASURES}], [summary])
        line = value(town, "SELECT ST_MakeLine(geom ORDER BY seq) " + asked.format("personal_route_steps", ends))
        assert value(town, "SELECT ST_HausdorffDistance(%s::geometry, %s::geometry)", line, summary["geom"]) < 1e-7
        if len(steps) > 4:
            cheapest = value(
                town,
                "SELECT min(agg_cost) FROM pgr_dijkstraCost(%s, %s, %s || ARRAY(SELECT id FROM state WHERE arc_id = %s))",
                "SELECT found.* " + asked.format("personal_edges", ""),
                *(steps[1]["edge"], steps[-2]["edge"], steps[-2]["edge"]),
            )
            assert cheapest == pytest.approx(sum(step["cost"] for step in steps[1:-2]), rel=1e-5)


def test_time_of_day_and_dislikes_change_routes(town):
    def differ(one, other):
        route = "personal_route(2, origin, destination, {})"
        return value(town, f"SELECT count(*) FROM request WHERE {route.format(one)} <> {route.format(other)}")

    assert differ("depart_at", "depart_at + '4 hours'") > 0
    assert differ("depart_at", "depart_at, preference => '2'") > 0
    assert differ("depart_at", "depart_at + '1 day'") == 0


@pytest.mark.parametrize(
    "name", ["andorra", "heidelberg", "liechtenstein", "monaco", "reisterstown-via-restriction", "rnv-mannheim"]
)
def test_real_maps(db, conn, data, name):
    """Routes are legal, even those asked to go straight through each restriction."""
    import_osm(db, data / "osm" / f"{name}.osm.pbf")
    make_requests(conn, 100)
    conn.execute("""
        INSERT INTO request
        SELECT 100 + row_number() OVER (), NULL, ST_LineInterpolatePoint(a.geom, 0.5), ST_LineInterpolatePoint(b.geom, 0.5)
        FROM restriction JOIN arc a ON a.id = arcs[1] JOIN arc b ON b.id = arcs[cardinality(arcs)];
        CREATE TEMP TABLE driven AS
        SELECT id, array_agg(edge::int ORDER BY seq) AS arcs
        FROM request, personal_route_steps(driver, origin, destination) WHERE edge > 0 GROUP BY id""")
    assert value(conn, "SELECT count(*) FROM driven") >= 0.98 * value(conn, "SELECT count(*) FROM request")
    banned = """SELECT count(*) FROM (SELECT id, arcs, generate_subscripts(arcs, 1) AS i FROM driven) d
                JOIN restriction r ON r.arcs[1] = d.arcs[i] AND r.arcs = d.arcs[i:i + cardinality(r.arcs) - 1]"""
    broken = """SELECT count(*) FROM driven, generate_series(2, cardinality(arcs)) i
                WHERE NOT EXISTS (SELECT FROM turn WHERE (from_arc, to_arc) = (arcs[i - 1], arcs[i]))"""
    assert (value(conn, banned), value(conn, broken)) == (0, 0)
    query = "SELECT * FROM request"
    batch = rows(conn, "SELECT * FROM personal_routes(%s)", query)
    assert_same(batch, rows(conn, ALONE.format(query, "")), ["cost"])

    edges = "SELECT id, source, target, length_m AS cost FROM arc"
    conn.execute("SELECT cch_build('roads', %s)", [edges])
    vertices = value(conn, "SELECT ARRAY(SELECT id FROM vertex ORDER BY random() LIMIT 20)")
    ours = conn.execute("SELECT * FROM cch_dijkstra_cost_matrix('roads', %s)", [vertices]).fetchall()
    theirs = conn.execute("SELECT * FROM pgr_dijkstraCostMatrix(%s, %s)", [edges, vertices]).fetchall()
    np.testing.assert_allclose(ours, theirs, rtol=1e-12)
