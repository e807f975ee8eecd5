"""Keeping the folder of compiled kernels from growing with each release."""

import contextlib
import shutil
import time
from pathlib import Path

UNUSED_S = 24 * 3600


def remove_unused(cache: Path) -> None:
    """Each kernel keeps the build loaded last, and any loaded within a day. Loading rewrites its lock file."""
    seen = set()
    with contextlib.suppress(OSError):  # another server is tidying too
        for used, lock in sorted(((lock.stat().st_mtime, lock) for lock in cache.glob("*.lock")), reverse=True):
            kernel = lock.stem.rpartition("-")[0]
            if kernel in seen and used < time.time() - UNUSED_S:
                shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
                lock.unlink()
            seen.add(kernel)
