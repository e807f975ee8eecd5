"""Arrays in files that all connections map read-only.

A file's key fixes its content, so it is never stale, and it is safe to delete at any time. Files live in
one folder for each database and topic; the least recently opened leave when a topic is full.
"""

import contextlib
import functools
import mmap
import os
import shutil
import zlib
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


@functools.cache
def _folder() -> Path:
    return ROOT / str(db.value("SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database()"))


def _open(path: Path) -> Arrays:
    """Kernels do not check bounds, so a damaged file must never reach them."""
    with path.open("rb") as file:
        content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    if zlib.crc32(content[:-4]).to_bytes(4, "little") != content[-4:]:
        raise ValueError("damaged cache file")
    with contextlib.suppress(OSError):
        path.touch()
    return packing.unpack(content)


def _write(path: Path, content: list[bytes | memoryview]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}")
    try:
        with draft.open("wb") as file:
            checksum = 0
            for piece in content:
                file.write(piece)
                checksum = zlib.crc32(piece, checksum)
            file.write(checksum.to_bytes(4, "little"))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _evict(folder: Path, keep: int) -> None:
    with contextlib.suppress(FileNotFoundError):  # another connection is evicting too
        for path in sorted(folder.iterdir(), key=lambda file: file.stat().st_mtime)[:-keep]:
            path.unlink()
