"""The embedded server, in a home of its own, as these tests stop and kill it."""

import json
import os
import pwd
import socket
import subprocess
import tempfile
from pathlib import Path

import psutil
import psycopg
import pytest
from click.testing import CliRunner

from prefdb.cli import cli
from prefdb.database import Database, value
from prefdb.errors import PrefdbError
from prefdb.server import runtime, tcp
from prefdb.server.home import Home
from prefdb_pl import kernel_files
from tests.production.conftest import free_port, wait_until


@pytest.fixture(scope="module")
def own():
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        try:
            with Database.embedded(home).connect() as conn:
                conn.execute("CREATE TABLE public.kept AS SELECT 7 AS n")
            yield home
        finally:
            home.stop()


def prefdb(home, *args):
    environment = {"PREFDB_HOME": str(home.path), "PREFDB_URL": None}
    return json.loads(CliRunner(env=environment).invoke(cli, ["--json", *args], catch_exceptions=False).stdout)


def postmaster(home):
    return psutil.Process(int((home.data / "postmaster.pid").read_text().split()[0]))


def kept(home):
    with Database.embedded(home).connect() as conn:
        return value(conn, "SELECT n FROM public.kept")


def test_a_port_admits_one_reading_login_until_it_is_closed(own):
    port = free_port()
    given = prefdb(own, "up", "--port", str(port))["connection"]
    assert (own.path / "tcp.json").stat().st_mode & 0o077 == 0
    prefdb(own, "down")
    assert prefdb(own, "up")["connection"] == given
    status = prefdb(own, "status")
    assert (status["port"], status["arcs"], status["trips"]) == (port, 0, {})

    with psycopg.connect(given["url"], autocommit=True) as conn:
        assert value(conn, "SELECT count(*) FROM trip") == 0
        for refused in ("DELETE FROM trip", "DO 'pass' LANGUAGE plpython3u", "SET ROLE prefdb"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                conn.execute(refused)
    with pytest.raises(psycopg.OperationalError, match="password"):
        psycopg.connect(given["url"], password="wrong")
    with pytest.raises(psycopg.OperationalError, match="pg_hba"):
        psycopg.connect(given["url"], user="prefdb")

    with socket.create_server((tcp.HOST, 0)) as taken, pytest.raises(PrefdbError, match="Choose another"):
        prefdb(own, "up", "--port", str(taken.getsockname()[1]))
    assert own.port == port
    assert "connection" not in prefdb(own, "up", "--no-port")
    with Database.embedded(own).connect() as conn:
        assert value(conn, "SHOW listen_addresses") == ""


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_another_local_user_cannot_connect(own):
    def attempt():
        command = [own.runtime.program("psql"), own.url(), "--no-psqlrc", "-c", "SELECT"]
        return subprocess.run(command, user=pwd.getpwnam("nobody").pw_uid, capture_output=True, text=True).stderr

    assert "Permission denied" in attempt()
    own.socket_folder.chmod(0o755)
    try:
        assert "Peer authentication failed" in attempt()
    finally:
        own.socket_folder.chmod(0o700)


def test_a_running_server_is_known_by_its_process_not_by_a_file(own, monkeypatch):
    first = postmaster(own)
    (own.data / "prefdb.conf").unlink()
    assert kept(own) == 7 and postmaster(own) == first

    newer = own._settings() + "work_mem = '65MB'\n"
    monkeypatch.setattr(own, "_settings", lambda: newer)
    (own.data / "prefdb.conf").write_text(newer)  # as if a start had been cut short
    with psycopg.connect(Database.embedded(own).url) as conn:
        assert value(conn, "SHOW work_mem") == "65MB"


def test_it_recovers_from_a_crash_when_another_process_has_its_number(own):
    assert kept(own) == 7
    family = [postmaster(own), *postmaster(own).children()]
    account = family[0].uids().real
    for member in family:
        member.suspend()
    for member in family:
        member.kill()
    wait_until(lambda: not own.is_running())
    with subprocess.Popen(["sleep", "600"], user=account if os.geteuid() == 0 else None) as bystander:
        try:
            for lock in (own.data / "postmaster.pid", own.socket_folder / ".s.PGSQL.5432.lock"):
                lock.write_text(f"{bystander.pid}\n" + lock.read_text().partition("\n")[2])
            assert not prefdb(own, "status")["running"]
            prefdb(own, "down")
            assert kept(own) == 7
            assert bystander.poll() is None
        finally:
            bystander.kill()


def test_only_old_and_unused_copies_of_the_code_are_removed(own, tmp_path):
    running = own.runtime.code.name
    for name in ("0123unused4567", "0123recent4567", running):
        (tmp_path / name).mkdir()
        (tmp_path / name / ".complete").touch()
        if "recent" not in name:
            os.utime(tmp_path / name / ".complete", (0, 0))
    runtime.remove_unused(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"0123recent4567", running}


def test_only_old_and_superseded_kernels_are_removed(tmp_path):
    for name, used in {"a.f-1": 1, "a.f-2": 2, "b.f-1": 1, "b.f-2": 4e9, "b.f-3": 5e9}.items():
        (tmp_path / name).mkdir()
        (tmp_path / f"{name}.lock").touch()
        os.utime(tmp_path / f"{name}.lock", (used, used))
    kernel_files.remove_unused(tmp_path)
    assert {path.name.removesuffix(".lock") for path in tmp_path.iterdir()} == {"a.f-2", "b.f-2", "b.f-3"}
