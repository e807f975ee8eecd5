"""One embedded server: its data folder, its settings, starting and stopping it."""

import hashlib
import os
import shutil
import subprocess
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

import psycopg
from filelock import FileLock
from platformdirs import user_data_path
from psycopg import sql

from prefdb import progress
from prefdb.errors import PrefdbError
from prefdb.server import account, runtime

SUPERUSER = "prefdb"
DATABASE = "prefdb"
LOG = "server.log"


class Home:
    """A server that listens on a private socket, for its owner alone."""

    def __init__(self, path: Path | None = None) -> None:
        path = path or Path(os.environ.get("PREFDB_HOME") or user_data_path("prefdb"))
        self.path = path.expanduser().resolve()
        self.data = self.path / "data"
        # A socket's path is limited to about 100 bytes, which a home's may exceed.
        name = hashlib.sha256(f"{os.geteuid()}:{self.path}".encode()).hexdigest()[:12]
        self.socket_folder = Path("/tmp") / f"prefdb-{name}"

    @cached_property
    def runtime(self) -> runtime.Runtime:
        return runtime.install()

    def url(self, database: str = DATABASE) -> str:
        return f"postgresql://{SUPERUSER}@/{database}?host={quote(str(self.socket_folder))}&port=5432"

    def is_running(self) -> bool:
        return (self.data / "postmaster.pid").exists() and self._run("pg_ctl", "status").returncode == 0

    def start(self) -> None:
        """Make sure that the server runs, with this release's settings and code."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.path / "server.lock"):
            account.private_folder(self.socket_folder)
            if not self.data.exists():
                self._create()
            settings = self.data / "prefdb.conf"
            if settings.read_text() == self._settings() and self._answers():
                return
            self.stop()
            settings.write_text(self._settings())
            if self._run("pg_ctl", "start", "--wait", "--timeout=600", "--log", LOG).returncode:
                last_lines = "\n".join((self.data / LOG).read_text(errors="replace").splitlines()[-5:])
                raise PrefdbError(f"The embedded server did not start. {self.data / LOG} ends:\n{last_lines}")

    def stop(self) -> None:
        if self.is_running():
            self._run("pg_ctl", "stop", "--wait", "--mode=fast")

    def create_database(self, name: str = DATABASE) -> None:
        with (
            FileLock(self.path / "server.lock"),
            psycopg.connect(self.url("postgres"), autocommit=True) as conn,
        ):
            if not conn.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name]).fetchone():
                conn.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))

    def _answers(self) -> bool:
        try:
            psycopg.connect(self.url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True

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
        (draft / "pg_hba.conf").write_text("local all,replication all peer map=owner\n")
        (draft / "pg_ident.conf").write_text(f'owner "{account.owner().pw_name}" all\n')
        with (draft / "postgresql.conf").open("a") as file:
            file.write("include 'prefdb.conf'\n")
        (draft / "prefdb.conf").touch()
        (draft / "prefdb.conf").chmod(0o644)
        draft.rename(self.data)

    def _settings(self) -> str:
        settings = {
            "listen_addresses": "",
            "port": 5432,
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
        header = f"# Written by prefdb for {self.runtime.code}. Change settings with ALTER SYSTEM.\n"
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
