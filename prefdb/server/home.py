"""One embedded server: its data folder, its settings, starting and stopping it."""

import hashlib
import os
import shutil
import subprocess
import tempfile
import time
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

import psycopg
from filelock import FileLock
from platformdirs import user_data_path
from psycopg import pq, sql

from prefdb import progress
from prefdb.errors import PrefdbError
from prefdb.server import account, process, runtime, tcp

SUPERUSER = "prefdb"
DATABASE = "prefdb"
LOG = "server.log"
START_TIMEOUT_S = 600


class Home:
    """A server that listens on a private socket, for its owner alone, and on loopback if asked to."""

    def __init__(self, path: Path | None = None) -> None:
        path = path or Path(os.environ.get("PREFDB_HOME") or user_data_path("prefdb"))
        self.path = path.expanduser().resolve()
        self.data = self.path / "data"
        # A socket's path is limited to about 100 bytes, which a home's may exceed.
        self._name = hashlib.sha256(f"{os.geteuid()}:{self.path}".encode()).hexdigest()[:12]
        self.socket_folder = Path("/tmp") / f"prefdb-{self._name}"
        self._tcp_file = self.path / "tcp.json"

    @cached_property
    def runtime(self) -> runtime.Runtime:
        return runtime.install()

    @property
    def tcp(self) -> tcp.Tcp | None:
        return tcp.Tcp.load(self._tcp_file)

    @property
    def port(self) -> int:
        """It names the socket too."""
        return self.tcp.port if self.tcp else 5432

    def open_port(self, port: int | None) -> None:
        """From the next start on. None closes it, and forgets the password."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if port:
            _replace(self._tcp_file, tcp.Tcp.on(port, self.tcp).text(), 0o600)
        else:
            self._tcp_file.unlink(missing_ok=True)

    def url(self, database: str = DATABASE) -> str:
        return f"postgresql://{SUPERUSER}@/{database}?host={quote(str(self.socket_folder))}&port={self.port}"

    def is_running(self) -> bool:
        return process.command_line(self.data, self._name) is not None

    def start(self) -> None:
        """Make sure that the server runs, with this release's settings and code."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.path / "server.lock"):
            account.private_folder(self.socket_folder)
            if not self.data.exists():
                self._create()
            # The process itself says what it was started with. A file could have changed since.
            files = {"prefdb.conf": self._settings(), "pg_hba.conf": self._access()}
            settings = hashlib.sha256(repr(files).encode()).hexdigest()[:8]
            label = f"{process.LABEL}{self._name}-{self.runtime.code.name}-{settings}"
            if label in (process.command_line(self.data, self._name) or "") and self._answers():
                return
            self.stop()
            self._clear_locks()
            if self.tcp:
                tcp.require_free(self.port)
            for name, text in files.items():
                _replace(self.data / name, text)
            options = ["--wait", f"--timeout={START_TIMEOUT_S}", "--log", LOG, "--options", f"-c {label}"]
            if self._run("pg_ctl", "start", *options).returncode:
                last_lines = "\n".join((self.data / LOG).read_text(errors="replace").splitlines()[-5:])
                raise PrefdbError(f"The embedded server did not start. {self.data / LOG} ends:\n{last_lines}")

    def stop(self) -> None:
        if self.is_running() and self._run("pg_ctl", "stop", "--mode=fast").returncode and self.is_running():
            raise PrefdbError(f"The embedded server did not stop. See {self.data / LOG}, and try again.")

    def create_database(self, name: str = DATABASE) -> None:
        with FileLock(self.path / "server.lock"), psycopg.connect(self.url("postgres"), autocommit=True) as conn:
            if not conn.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name]).fetchone():
                conn.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))

    def _answers(self) -> bool:
        """One that is recovering is waited for, and one with no free connection counts as answering."""
        deadline = time.monotonic() + START_TIMEOUT_S
        while (state := pq.PGconn.ping(self.url().encode())) == pq.Ping.REJECT and time.monotonic() < deadline:
            time.sleep(0.1)
        return state == pq.Ping.OK

    def _clear_locks(self) -> None:
        """No server runs, but PostgreSQL would take whatever process now has its number for one."""
        lock = self.data / "postmaster.pid"
        if lock.exists():
            _replace(lock, process.without_process(lock.read_text()))
        for file in self.socket_folder.glob(".s.PGSQL.*"):
            file.unlink()

    def _create(self) -> None:
        """Built aside and renamed, so a half-made data folder is never taken for a whole one."""
        draft = self.path / "data.new"
        shutil.rmtree(draft, ignore_errors=True)
        account.private_folder(draft)
        options = ["--username", SUPERUSER, "--encoding=UTF8", "--locale=C", "--auth=reject"]
        options += ["--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
        self.runtime  # noqa: B018 - a download has its own progress message
        with progress.step(f"Creating a database server in {self.path}"):
            result = self._run("initdb", *options, data=draft)
        if result.returncode:
            raise PrefdbError(f"The embedded server could not be created in {self.path}:\n{result.stderr}")
        (draft / "pg_ident.conf").write_text(f'owner "{account.owner().pw_name}" all\n')
        with (draft / "postgresql.conf").open("a") as file:
            file.write("include 'prefdb.conf'\n")
        draft.rename(self.data)

    def _access(self) -> str:
        rules = "# Written by prefdb at each start.\nlocal all,replication all peer map=owner\n"
        return rules + (f"host all {tcp.LOGIN} {tcp.HOST}/32 scram-sha-256\n" if self.tcp else "")

    def _settings(self) -> str:
        settings = {
            "listen_addresses": tcp.HOST if self.tcp else "",
            "port": self.port,
            "unix_socket_directories": self.socket_folder,
            "search_path": "public, prefdb",
            "shared_buffers": "512MB",
            "work_mem": "64MB",
            "maintenance_work_mem": "256MB",
            "max_wal_size": "4GB",
            "default_toast_compression": "lz4",
            "jit": "off",
            "log_min_error_statement": "panic",  # statements hold people's places
        }
        header = "# Written by prefdb at each start. Change settings with ALTER SYSTEM.\n"
        return header + "".join(f"{name} = '{value}'\n" for name, value in settings.items())

    def _run(self, program: str, *args: str, data: Path | None = None) -> subprocess.CompletedProcess[str]:
        data = data or self.data
        runner, root = account.runner(), account.is_root()
        # Root's home may lie below a folder that the server's account cannot cross. Entering it before
        # the change of account, and naming it through /proc, needs no permission to be widened.
        return subprocess.run(
            [self.runtime.program(program), "--pgdata", "/proc/self/cwd" if root else data, *args],
            cwd=data,
            env=self.runtime.environment(),
            user=runner.pw_uid if root else None,
            group=runner.pw_gid if root else None,
            extra_groups=[] if root else None,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            start_new_session=True,
        )


def _replace(file: Path, text: str, mode: int = 0o644) -> None:
    """At once, and never through a link that the server's account may have left in its folder."""
    handle, draft = tempfile.mkstemp(dir=file.parent)
    with os.fdopen(handle, "w") as opened:
        opened.write(text)
        os.fchmod(handle, mode)
    Path(draft).replace(file)
