"""Arrays in files that all connections map read-only.

A file's key fixes its content, so it is never stale, and it is safe to delete at any time. Files live in
one folder for each database and topic; the least recently opened leave when a topic is full.
"""

import contextlib
import functools
import mmap
import os
import shutil
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from prefdb_pl import db, packing
from prefdb_pl.packing import Arrays

# Relative to the data directory. Base backups skip it, and a standby may write to it.
ROOT = Path("pgsql_tmp_prefdb")


def arrays(topic: str, key: str, build: Callable[[], Arrays], keep: int = 2) -> Arrays:
    """The arrays known by `key`, built by whichever connection needs them first."""
    return packed(topic, key, lambda: packing.pieces(build()), keep)


def packed(topic: str, key: str, build: Callable[[], Iterable[bytes | memoryview]], keep: int = 2) -> Arrays:
    path = _folder() / topic / key
    with contextlib.suppress(OSError, ValueError):
        return _open(path)
    content = list(build())
    try:
        _write(path, content)
        _evict(path.parent, keep)
        return _open(path)
    except (OSError, ValueError):  # a full or unwritable disk costs memory, not answers
        return packing.unpack(b"".join(content))


def drop(topic: str) -> None:
    shutil.rmtree(_folder() / topic, ignore_errors=True)


def retain(topic: str, keys: set[str]) -> bool:
    """Remove a topic's other files, and say whether there were any."""
    others = [path for path in (_folder() / topic).glob("*") if path.stem not in keys]
    for path in others:
        with contextlib.suppress(OSError):
            path.unlink()
    return bool(others)


@functools.cache
def _folder() -> Path:
    return ROOT / str(db.value("SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database()"))


def _open(path: Path) -> Arrays:
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        if status.st_mtime != _seal(status.st_size):
            raise ValueError("damaged cache file")
        with contextlib.suppress(OSError):
            os.utime(file.fileno(), (time.time(), status.st_mtime))
        return packing.unpack(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def _seal(size: int) -> int:
    """The modification time of an intact file. Any later write breaks it, and checking reads no data."""
    return size % 1_000_000_007


def _write(path: Path, content: list[bytes | memoryview]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}")
    try:
        with draft.open("wb") as file:
            file.writelines(content)
            file.flush()
            os.fsync(file.fileno())
            os.utime(file.fileno(), (time.time(), _seal(file.tell())))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _evict(folder: Path, keep: int) -> None:
    with contextlib.suppress(FileNotFoundError):  # another connection is evicting too
        for path in sorted(folder.iterdir(), key=lambda file: file.stat().st_atime)[:-keep]:
            path.unlink()
