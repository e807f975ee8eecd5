"""What prefdb needs of a server, checked in order, each with its fix. Nothing here changes the database."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

import psycopg

from prefdb import bundled
from prefdb.database import Connection, Database, value

OLDEST_SERVER = 15
EXTENSIONS = {"postgis": (3, 3), "postgis_raster": (3, 3), "pgrouting": (3, 4), "plpython3u": (1, 0)}
PYTHON = {"python": (3, 11), "numba": (0, 62), "pymetis": (2025, 2)}
INSTALL = "On the server, as root, run docker/install.sh from this release of prefdb."
INIT = "As a superuser, run `prefdb init --db URL`."
NO_PYTHON = f"{INSTALL} Most managed clouds do not offer plpython3u; there, run prefdb on a server of its own."
_PROBE = """
import hashlib, importlib.metadata, importlib.util, json, pathlib, platform
found = {"python": platform.python_version()}
for name in ("numba", "pymetis"):
    found[name] = importlib.util.find_spec(name) and importlib.metadata.version(name)
if spec := importlib.util.find_spec("prefdb_pl"):
    files = sorted(pathlib.Path(spec.origin).parent.rglob("*.py"))
    found["code"] = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]
plpy.info(json.dumps(found))
"""


class Check(NamedTuple):
    name: str
    ok: bool
    found: str
    fix: str


def examine(url: str) -> Iterator[Check]:
    """A check that depends on a failed one is left out."""
    try:
        conn = psycopg.connect(url, autocommit=True)
    except psycopg.Error as error:
        yield Check("connection", False, str(error).strip(), "Check the URL, and that the server runs.")
        return
    with conn:
        basics = list(server(conn))
        yield from basics
        if all(check.ok for check in basics):
            yield from extensions(conn)
            yield from _schema(conn, url)


def server(conn: Connection) -> Iterator[Check]:
    """What must hold before the extensions can be created."""
    major = conn.info.server_version // 10_000
    yield Check("PostgreSQL", major >= OLDEST_SERVER, str(major), f"Use {OLDEST_SERVER} or newer.")
    encoding = value(conn, "SELECT current_setting('server_encoding')::name")
    yield Check("encoding", encoding == "UTF8", str(encoding), "Create the database with ENCODING 'UTF8'.")
    for name, oldest in EXTENSIONS.items():
        query = "SELECT default_version, installed_version FROM pg_available_extensions WHERE name = %s"
        offered, installed = conn.execute(query, [name]).fetchone() or (None, None)
        fix = NO_PYTHON if name == "plpython3u" else INSTALL
        if installed and _is_recent(offered, oldest):
            fix = f"Run ALTER EXTENSION {name} UPDATE."
        yield _version(name, installed or offered, oldest, fix)


def extensions(conn: Connection) -> Iterator[Check]:
    """What must hold before the schema can be installed."""
    # Those schemas are on the search path of functions that run as the owner.
    open_to = value(
        conn,
        """SELECT string_agg(DISTINCT format('REVOKE CREATE ON SCHEMA %I FROM %s;', nspname,
                                             coalesce(quote_ident(rolname), 'PUBLIC')), ' ')
           FROM pg_namespace CROSS JOIN aclexplode(nspacl) LEFT JOIN pg_roles ON pg_roles.oid = grantee
           WHERE privilege_type = 'CREATE' AND grantee <> nspowner AND rolsuper IS NOT TRUE
             AND (nspname = 'prefdb' OR pg_namespace.oid IN (
                 SELECT extnamespace FROM pg_extension WHERE extname IN ('postgis', 'pgrouting')))""",
    )
    found = "others can add functions that would run as prefdb's owner" if open_to else "closed"
    yield Check("extensions' schemas", not open_to, found, f"Run: {open_to}")
    if is_superuser(conn) and value(conn, "SELECT true FROM pg_language WHERE lanname = 'plpython3u'"):
        yield from _python(conn)


def is_superuser(conn: Connection) -> bool:
    return conn.info.parameter_status("is_superuser") == "on"


def _python(conn: Connection) -> Iterator[Check]:
    """A DO block, unlike a function, also runs on a standby. It can answer only by a message."""
    messages: list[str] = []
    conn.add_notice_handler(lambda notice: messages.append(notice.message_primary or ""))
    conn.execute(f"DO $${_PROBE}$$ LANGUAGE plpython3u")
    found = json.loads(messages[-1])
    for name, oldest in PYTHON.items():
        fix = "Use a system with a newer Python, such as Debian 12." if name == "python" else INSTALL
        yield _version(f"server's {name}", found[name], oldest, fix)
    same = found.get("code") == bundled.server_code_digest()
    state = "this release" if same else "another release" if "code" in found else "missing"
    yield Check("server code", same, state, INSTALL)


def _schema(conn: Connection, url: str) -> Iterator[Check]:
    if not value(conn, "SELECT to_regnamespace('prefdb')"):
        yield Check("schema", False, "missing", INIT)
        return
    current = Database(url).is_current()
    yield Check("schema", current, "this release" if current else "another release", INIT)
    public = value(
        conn,
        """SELECT (SELECT count(*) FROM pg_proc WHERE pronamespace = 'prefdb'::regnamespace
                   AND has_function_privilege('public', oid, 'EXECUTE'))
                + (SELECT count(*) FROM pg_class WHERE relnamespace = 'prefdb'::regnamespace
                   AND relkind IN ('r', 'v') AND has_table_privilege('public', oid, 'SELECT'))""",
    )
    yield Check("privileges", not public, f"PUBLIC may use {public} functions and tables", INIT)
    if current and is_superuser(conn):
        try:
            missing = len(value(conn, "SELECT prefdb._uncompiled_kernels()"))
        except psycopg.errors.ExternalRoutineException as error:
            yield Check("kernels", False, error.diag.message_primary or "", INSTALL)
        else:
            yield Check("kernels", not missing, f"{missing} not compiled" if missing else "compiled", INIT)


def _version(name: str, version: str | None, oldest: tuple[int, int], fix: str) -> Check:
    ok = _is_recent(version, oldest)
    found = version if ok else f"{version}, but {oldest[0]}.{oldest[1]} is needed"
    return Check(name, ok, str(found) if version else "missing", fix)


def _is_recent(version: str | None, oldest: tuple[int, int]) -> bool:
    return tuple(map(int, re.findall(r"\d+", version or ""))) >= oldest
