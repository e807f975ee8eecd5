"""The embedded server's loopback port, for tools that cannot use a socket."""

import json
import secrets
import socket
from dataclasses import asdict, dataclass
from pathlib import Path

from psycopg import Connection, sql

from prefdb.errors import PrefdbError

HOST = "127.0.0.1"
LOGIN = "prefdb_dashboard"


@dataclass(frozen=True)
class Tcp:
    port: int
    password: str

    @classmethod
    def load(cls, file: Path) -> "Tcp | None":
        return cls(**json.loads(file.read_text())) if file.exists() else None

    @classmethod
    def on(cls, port: int, before: "Tcp | None") -> "Tcp":
        """The password stays when only the port changes."""
        if not before or before.port != port:
            require_free(port)
        return cls(port, before.password if before else secrets.token_urlsafe(24))

    def text(self) -> str:
        return json.dumps(asdict(self))

    def admit(self, conn: Connection) -> None:
        """Give the login its password, hashed here so that no log can hold it."""
        login = sql.Identifier(LOGIN)
        if not conn.execute("SELECT 1 FROM pg_roles WHERE rolname = %s", [LOGIN]).fetchone():
            conn.execute(sql.SQL("CREATE ROLE {} LOGIN IN ROLE prefdb_analyst").format(login))
        hashed = conn.pgconn.encrypt_password(self.password.encode(), LOGIN.encode(), b"scram-sha-256")
        conn.execute(sql.SQL("ALTER ROLE {} PASSWORD {}").format(login, hashed.decode()))

    def details(self, database: str) -> dict[str, object]:
        address = f"{HOST}:{self.port}/{database}"
        return {
            "host": HOST,
            "port": self.port,
            "database": database,
            "user": LOGIN,
            "password": self.password,
            "schema": "prefdb",
            "url": f"postgresql://{LOGIN}:{self.password}@{address}",
            "jdbc_url": f"jdbc:postgresql://{address}",
        }


def require_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise PrefdbError(
            f"Port {port} cannot be opened ({error.strerror}). "
            "Choose another with `prefdb up --port N`, or do without: `prefdb up --no-port`."
        ) from None
