"""The operating-system account that the embedded server runs as."""

import os
import pwd
import subprocess
from pathlib import Path

from prefdb.errors import PrefdbError

# PostgreSQL refuses to run as root, and `nobody` is shared with other programs.
SERVICE_ACCOUNT = "prefdb_server"


def is_root() -> bool:
    return os.geteuid() == 0


def owner() -> pwd.struct_passwd:
    """Who runs prefdb, and alone may connect."""
    return pwd.getpwuid(os.geteuid())


def runner() -> pwd.struct_passwd:
    """Who runs the server: the owner, or for root a system account made on first use."""
    if not is_root():
        return owner()
    try:
        return pwd.getpwnam(SERVICE_ACCOUNT)
    except KeyError:
        options = ["--system", "--user-group", "--home-dir", "/nonexistent", "--shell", "/usr/sbin/nologin"]
        try:
            subprocess.run(["/usr/sbin/useradd", *options, SERVICE_ACCOUNT], check=True, capture_output=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise PrefdbError(
                f"PostgreSQL cannot run as root, and the account {SERVICE_ACCOUNT} could not be made "
                f"({error}). Create that account, or run prefdb as an ordinary user."
            ) from error
        return pwd.getpwnam(SERVICE_ACCOUNT)


def private_folder(path: Path) -> Path:
    """Make a folder that only the server's account can open, refusing one that somebody else planted."""
    account = runner()
    try:
        path.mkdir(mode=0o700)
        os.chown(path, account.pw_uid, account.pw_gid, follow_symlinks=False)
    except FileExistsError:
        if path.lstat().st_uid != account.pw_uid:
            raise PrefdbError(
                f"{path} should belong to {account.pw_name}, but does not. Remove it, or give it to that user."
            ) from None
    return path
