"""What each role may do."""

from pathlib import Path

import numpy as np
import psycopg
import pytest
from psycopg.errors import InsufficientPrivilege

from prefdb import schema
from prefdb.database import rows, value
from prefdb.errors import PrefdbError
from tests.conftest import run
from tests.production.conftest import login
from tests.production.fleet import DESTINATION, ENDS, NOON, ORIGIN
from tests.terrain.drawn import GRASS, Drawn

SNAPSHOT = Path(__file__).with_name("privileges.txt")
LEAST = """CASE WHEN {0}('public', {1}) THEN 'PUBLIC' WHEN {0}('prefdb_router', {1}) THEN 'router'
                WHEN {0}('prefdb_analyst', {1}) THEN 'analyst' WHEN {0}('prefdb_loader', {1}) THEN 'loader'
                ELSE 'owner' END"""
RELATIONS = f"""
    SELECT relname, relkind, {LEAST.format("has_table_privilege", "oid, 'SELECT'")} AS reader,
           {LEAST.format("has_table_privilege", "oid, 'INSERT, UPDATE, DELETE'")} AS writer,
           {LEAST.format("has_table_privilege", "oid, 'TRIGGER, TRUNCATE, REFERENCES'")} AS master,
           EXISTS (SELECT FROM pg_attribute WHERE attrelid = oid AND attname IN ('driver', 'trip_id')) AS personal
    FROM pg_class WHERE relnamespace = 'prefdb'::regnamespace AND relkind IN ('r', 'p', 'v', 'm')"""
ROUTINES = f"""
    SELECT proname, prosecdef, provolatile, lanname, coalesce(proconfig::text, '') ~ 'search_path=.*pg_temp' AS pinned,
           pg_get_function_identity_arguments(pg_proc.oid) AS arguments, strpos(prosrc, '_visible(driver)') > 0 AS guarded,
           {LEAST.format("has_function_privilege", "pg_proc.oid, 'EXECUTE'")} AS caller
    FROM pg_proc JOIN pg_language ON pg_language.oid = prolang WHERE pronamespace = 'prefdb'::regnamespace"""
ASKING = [
    f"SELECT personal_route(%s::text, {ENDS}, {NOON})",
    f"SELECT * FROM personal_route_summary(%s::text, {ENDS}, {NOON})",
    f"SELECT * FROM personal_route_summary(%s::name, {ENDS}, {NOON})",
    f"SELECT * FROM personal_route_steps(%s::text, {ENDS}, {NOON})",
    f"SELECT * FROM personal_matrix(%s::text, ARRAY[{ORIGIN}], ARRAY[{DESTINATION}], {NOON})",
    f"SELECT * FROM personal_edges(%s::text, {NOON})",
    f"""SELECT * FROM personal_routes(format($$SELECT 1 AS id, %%L AS driver, {ORIGIN} AS origin,
                                             {DESTINATION} AS destination, {NOON} AS depart_at$$, %s::text))""",
]


def test_the_snapshot(conn):
    """It lists all but the usual: a table that analysts read and loaders write, and a function that only reads
    and is either for analysts or checks its driver.
    """
    lines = set()
    for table in rows(conn, RELATIONS):
        assert table["master"] == "owner" and "PUBLIC" not in table.values(), table
        assert not (table["personal"] and table["reader"] == "router"), table
        if table["relkind"] in "vm":
            assert table["writer"] == "owner", table
        elif (table["reader"], table["writer"]) != ("analyst", "loader"):
            lines.add("table {relname}: {reader} reads, {writer} writes".format(**table))
    for routine in rows(conn, ROUTINES):
        assert routine["caller"] != "PUBLIC", routine
        if routine["prosecdef"]:
            assert routine["pinned"] and "anyelement" not in routine["arguments"], routine
        if routine["caller"] == "owner" or not (routine["prosecdef"] or routine["lanname"] == "plpython3u"):
            continue
        reads = routine["provolatile"] != "v" and not routine["proname"].startswith("_")
        if not (reads and (routine["guarded"] or routine["caller"] == "analyst")):
            lines.add("function {proname}: {caller}".format(**routine))
    assert lines == set(SNAPSHOT.read_text().splitlines())


def test_a_login_with_no_role_gets_nothing(db, connect_as):
    conn = connect_as(None)
    for query in ("SELECT * FROM prefdb.arc", f"SELECT prefdb.personal_route(NULL, {ENDS})"):
        with pytest.raises(InsufficientPrivilege):
            conn.execute(query)
    with pytest.raises(PrefdbError, match="Grant it"):
        run(login(db), "status")


def test_a_router_gets_a_drivers_routes_only_while_granted(conn, connect_as):
    conn.execute("INSERT INTO driver_factor SELECT model.id, 'annabel', arc.id, 2 + arc.id % 5 FROM model, arc "
                 "ON CONFLICT DO NOTHING")  # fmt: skip
    router, analyst = connect_as("router"), connect_as("analyst")

    def answers(caller, driver):
        return [caller.execute(query, [driver]).fetchall() for query in ASKING]

    hers, nobodys = answers(analyst, "annabel"), answers(analyst, "no such driver")
    assert all(one != other for one, other in zip(hers[1:], nobodys[1:], strict=True))
    assert answers(router, "annabel") == nobodys
    with pytest.raises(InsufficientPrivilege):
        analyst.execute("SELECT grant_driver('annabel', %s)", [router.info.user])
    conn.execute("SELECT grant_driver('annabel', %s)", [router.info.user])
    assert answers(router, "annabel") == hers
    assert answers(router, "boris") == answers(connect_as("router"), "annabel") == nobodys
    conn.execute("SELECT grant_driver('annabel', %s, false)", [router.info.user])
    assert answers(router, "annabel") == nobodys
    conn.execute("SET ROLE prefdb_router")
    assert answers(conn, "annabel") == nobodys


def test_what_each_role_is_refused(connect_as):
    everybody = [
        "DO 'pass' LANGUAGE plpython3u",
        "SELECT pg_read_file('PG_VERSION')",
        "SELECT _compile_kernel('os.x')",
        "SELECT * FROM bundle_chunk",
        "DELETE FROM bundle_chunk",
        "UPDATE feature SET expression = '1'",
        "INSERT INTO driver_grant VALUES ('a', 'b')",
        "CREATE TABLE prefdb.mine ()",
        "CREATE TRIGGER mine AFTER INSERT ON trip EXECUTE FUNCTION suppress_redundant_updates_trigger()",
        "SELECT cch_build('g', 'SELECT 1 AS id, 1 AS source, 2 AS target, 1 AS cost FROM pg_authid')",
        "SELECT personal_routes('SELECT 1 AS id, rolname AS driver, NULL AS origin, NULL AS destination FROM pg_authid')",
    ]
    readers = [*everybody, "DELETE FROM trip", "SELECT forget_driver('boris')", "SELECT publish_model(1)"]
    readers += ["SELECT add_trip('a', NULL)", "SELECT _match_tracks('{1}')", "SELECT _cut_tracks('{1}')"]
    routers = [*readers, "SELECT _granted('boris')", "SELECT _score_trips(1, '{1}', NULL)"]
    routers += [f"SELECT FROM {name}" for name in ("trip", "fix", "trip_feature", "place", "model_driver")]
    for role, refused in {"loader": everybody, "analyst": readers, "router": routers}.items():
        conn = connect_as(role)
        for statement in refused:
            with pytest.raises(InsufficientPrivilege):
                conn.execute(statement)
                pytest.fail(f"{role} may: {statement}")


def test_an_analyst_can_read_every_view(conn, connect_as):
    analyst = connect_as("analyst")
    views = [table["relname"] for table in rows(conn, RELATIONS) if table["relkind"] == "v"]
    for view in views:
        query = f"SELECT count(seen) FROM {view} seen"
        assert value(analyst, query) == value(conn, query)
    assert "fix" in views


def test_a_callers_cast_and_temporary_tables_get_no_rights(connect_as):
    loader = connect_as("loader")
    expected = value(loader, f"SELECT personal_route(NULL, {ENDS}, {NOON})")
    loader.execute("""
        CREATE TYPE pg_temp.badge AS ENUM ('a');
        CREATE FUNCTION pg_temp.spell(pg_temp.badge) RETURNS text LANGUAGE sql
            RETURN set_config('test.ran_as', current_user, false);
        CREATE CAST (pg_temp.badge AS text) WITH FUNCTION pg_temp.spell;
        CREATE TEMP TABLE closure (); CREATE TEMP TABLE arc (); CREATE TEMP TABLE track ();
        SET search_path = pg_temp, public, prefdb""")
    for call in (f"personal_route(%s, {ENDS})", "add_trip(%s, NULL)", "forget_driver(%s)"):
        loader.execute("SET test.ran_as = ''")
        loader.execute("SELECT " + call.replace("%s", "'a'::pg_temp.badge"))
        assert value(loader, "SHOW test.ran_as") == loader.info.user
    assert value(loader, f"SELECT personal_route(NULL, {ENDS}, {NOON})") == expected
    with pytest.raises(psycopg.errors.InvalidParameterValue):
        loader.execute("SELECT _analyze('arc; SELECT 1')")


def test_a_graph_is_readable_only_as_its_builder_allows(connect_as):
    builder, other = connect_as("analyst"), connect_as("router")
    builder.execute("SELECT cch_build('g', 'SELECT id, source, target, length_m AS cost FROM arc')")
    query = "SELECT agg_cost FROM cch_dijkstra_cost('g', 1, 2)"
    with pytest.raises(psycopg.Error, match='"g"'):
        other.execute(query)
    builder.execute("SELECT cch_grant('g', %s)", [other.info.user])
    assert value(other, query) == value(builder, query) > 0


def test_a_loader_can_run_the_other_commands(db, files, tmp_path):
    loader = login(db, "loader")
    (tmp_path / "weather.csv").write_text("time,weather\n2024-01-01T00:00Z,rain\n")
    (tmp_path / "speeds.csv").write_text("osm_way_id,time_of_day,speed_kmh\n1,08:00,25\n")
    run(loader, "import", "weather", tmp_path / "weather.csv")
    run(loader, "import", "speeds", tmp_path / "speeds.csv")
    assert run(loader, "import", "osm", files / "newer.osm")["trips_matched_again"] == {"matched": 60}
    run(loader, "simulate", "--trips", 20, "--preferences", 2)
    area = Drawn(loader, tmp_path, np.full((20, 20), GRASS))
    area.run("tracks", area.write_tracks([[(2, row), (18, row + 1)] for row in range(2, 17)]))
    area.run("train")
    with login(db, "router").connect() as router:
        assert area.route(router, (1, 1), (9, 9))["status"] == "ok"


def test_an_upgrade_keeps_grants_and_a_users_view(db, conn, connect_as):
    router = connect_as("router")
    conn.execute(f"""
        CREATE VIEW public.commute AS SELECT known_driver FROM personal_route_summary(7, {ENDS});
        GRANT SELECT ON public.commute TO prefdb_router;
        SELECT grant_driver('7', '{router.info.user}')""")
    schema.install(db)
    assert value(router, "TABLE public.commute") is True
    assert value(connect_as("router"), "TABLE public.commute") is False
