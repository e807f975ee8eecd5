"""The migrations, SQL and server code that travel with the driver."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries the three folders inside the package; a checkout keeps them beside it.
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

MIGRATIONS = _ROOT / "migrations"
SQL = _ROOT / "sql"
SERVER_CODE = _ROOT / "plpy" / "prefdb_pl"


def digest(files: Iterable[Path]) -> str:
    """A short name for the contents of some files."""
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:16]


def server_code_digest() -> str:
    return digest(SERVER_CODE.rglob("*.py"))


def release_digest() -> str:
    """Changes whenever a database needs `prefdb init` again."""
    return digest([*MIGRATIONS.rglob("*.py"), *SQL.glob("*.sql"), *SERVER_CODE.rglob("*.py")])
