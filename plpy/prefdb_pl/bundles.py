"""Arrays that take long to build, stored in a table and read through the file cache."""

import hashlib
from collections.abc import Iterator

from prefdb_pl import cache, db, packing
from prefdb_pl.packing import Arrays

CHUNK_BYTES = 16 << 20


def save(name: str, arrays: Arrays) -> str:
    """Replace the bundle, as part of the caller's transaction, and return its digest."""
    content = b"".join(packing.pieces(arrays))
    digest = _digest(hashlib.sha256(content))
    db.query("DELETE FROM prefdb.bundle_chunk WHERE name = $1::text", name)
    for position, start in enumerate(range(0, len(content), CHUNK_BYTES)):
        db.query(
            "INSERT INTO prefdb.bundle_chunk VALUES ($1::text, $2::int, $3::text, $4::bytea)",
            *(name, position, digest, content[start : start + CHUNK_BYTES]),
        )
    cache.packed(_topic(name), digest, lambda: [content])
    return digest


def digest_of(name: str) -> str | None:
    """As the running statement sees it, so a rolled-back or uncommitted bundle is never used."""
    return db.value("SELECT digest FROM prefdb.bundle_chunk WHERE name = $1::text AND position = 0", name)


def load(name: str, digest: str) -> Arrays:
    if not digest.isalnum():
        _damaged(name)
    return cache.packed(_topic(name), digest, lambda: _chunks(name, digest))


def drop(name: str) -> None:
    db.query("DELETE FROM prefdb.bundle_chunk WHERE name = $1::text", name)
    cache.drop(_topic(name))


def _chunks(name: str, digest: str) -> Iterator[bytes]:
    content = hashlib.sha256()
    select = "SELECT data FROM prefdb.bundle_chunk WHERE name = $1::text AND position = $2::int"
    for position in range(db.value("SELECT count(*) FROM prefdb.bundle_chunk WHERE name = $1::text", name)):
        chunk = db.value(select, name, position) or b""
        content.update(chunk)
        yield chunk
    if _digest(content) != digest:
        _damaged(name)


def _digest(content: "hashlib._Hash") -> str:
    return content.hexdigest()[:32]


def _topic(name: str) -> str:
    """Names come from users, so they never become paths."""
    return f"bundle-{_digest(hashlib.sha256(name.encode()))}"


def _damaged(name: str) -> None:
    db.fail(f'the stored arrays of "{name}" are damaged', "Import or build it again.", db.DATA_CORRUPTED)
