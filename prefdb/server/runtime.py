"""The programs of the embedded server, installed once for all homes."""

import asyncio
import hashlib
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from prefdb import bundled, progress
from prefdb.errors import PrefdbError
from prefdb.server import account, process

CONDA_PACKAGES = (
    "postgresql 18.*",
    "postgresql-plpython",
    "postgis 3.6.*",
    "pgrouting 4.*",
    "numba >=0.62",
    "pip",
    "sqlite >=3.50",  # with an older one postgis_raster fails to load
)
# conda-forge has no build of these for the Python that pgRouting needs.
PYPI_PACKAGES = ("pymetis>=2025.2",)
UNUSED_S = 24 * 3600


@dataclass(frozen=True)
class Runtime:
    prefix: Path
    code: Path
    kernels: Path

    def program(self, name: str) -> Path:
        return self.prefix / "bin" / name

    def environment(self) -> dict[str, str]:
        """All that the server sees: the user's own Python and PostgreSQL settings stay out."""
        return {
            "PATH": f"{self.prefix}/bin:/usr/bin:/bin",
            "PYTHONHOME": str(self.prefix),
            "PYTHONPATH": str(self.code),
            "PYTHONNOUSERSITE": "1",
            "PYTHONUTF8": "1",
            "PROJ_DATA": f"{self.prefix}/share/proj",
            "GDAL_DATA": f"{self.prefix}/share/gdal",
            "OPENBLAS_NUM_THREADS": "1",
            "PREFDB_KERNEL_CACHE": str(self.kernels),
        }


def install() -> Runtime:
    """Return the runtime, first installing whatever part of it is missing."""
    # Root's own folders are closed to the account that runs the server.
    shared = Path("/var/cache/prefdb") if account.is_root() else user_cache_path("prefdb")
    recipe = hashlib.sha256(repr((CONDA_PACKAGES, PYPI_PACKAGES)).encode()).hexdigest()[:8]
    runtime = Runtime(shared / f"server-{recipe}", shared / "code" / bundled.server_code_digest(), shared / "kernels")
    umask = os.umask(0o022)
    try:
        shared.mkdir(parents=True, exist_ok=True)
        with FileLock(shared / "install.lock"):
            _build_once(runtime.prefix, lambda: _download(runtime))
            _build_once(runtime.code, lambda: _copy_code(runtime))
            account.private_folder(runtime.kernels)
    finally:
        os.umask(umask)
    return runtime


def _build_once(folder: Path, build: Callable[[], None]) -> None:
    """The mark is written last, so an interrupted build starts afresh."""
    mark = folder / ".complete"
    if not mark.exists():
        shutil.rmtree(folder, ignore_errors=True)
        build()
    mark.touch()


def remove_unused(folder: Path) -> None:
    """Copies of the server code that no command has wanted for a day, and that no server runs."""
    running = process.all_command_lines()
    for mark in list(folder.glob("*/.complete")):
        if mark.stat().st_mtime < time.time() - UNUSED_S and mark.parent.name not in running:
            mark.unlink()
            shutil.rmtree(mark.parent)


def _download(runtime: Runtime) -> None:
    import rattler

    async def from_conda_forge() -> None:
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], CONDA_PACKAGES, virtual_packages=machine)
        await rattler.install(records, runtime.prefix, runtime.prefix.parent / "packages", show_progress=False)

    with progress.step("Installing PostgreSQL, PostGIS and pgRouting (240 MB, once)"):
        try:
            asyncio.run(from_conda_forge())
            _python(runtime, "pip", "install", "--only-binary", ":all:", *PYPI_PACKAGES)
        except Exception as error:
            raise PrefdbError(
                f"The embedded server could not be installed: {getattr(error, 'stderr', error)}\n"
                "Check that conda-forge and PyPI can be reached, or use your own server with --db."
            ) from error


def _copy_code(runtime: Runtime) -> None:
    remove_unused(runtime.code.parent)
    package = runtime.code / bundled.SERVER_CODE.name
    for source in bundled.SERVER_CODE.rglob("*.py"):
        copy = package / source.relative_to(bundled.SERVER_CODE)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
    _python(runtime, "compileall", str(package))


def _python(runtime: Runtime, module: str, *args: str) -> None:
    command = [str(runtime.program("python")), "-I", "-m", module, *args]
    subprocess.run(command, check=True, capture_output=True, text=True)
