"""OSRM and Valhalla, built on a map and asked for routes.

    Peer("valhalla", Path("porto.osm.pbf")).routes([(lon, lat, other_lon, other_lat), ...])

Their wheels need Python 3.12 or newer, so they run in an environment made from the embedded server's Python.
"""

import hashlib
import json
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polyline

from benchmarks.harness import CACHE
from prefdb import progress
from prefdb.server import runtime

PACKAGES = ("osrm-bindings>=26.10", "pyvalhalla>=3.9")
Rows = Sequence[Sequence[float]]


class Route(NamedTuple):
    line: list[tuple[float, float]]  # longitude, latitude
    distance_m: float
    duration_s: float
    seconds_taken: float


def python() -> Path:
    """An interpreter that has both peers."""
    folder = CACHE / "environment"
    if not (folder / "ready").exists():
        with progress.step("Installing OSRM and Valhalla"):
            subprocess.run([runtime.install().program("python"), "-I", "-m", "venv", folder], check=True)
            subprocess.run([folder / "bin/python", "-m", "pip", "install", "--quiet", *PACKAGES], check=True)
        (folder / "ready").touch()
    return folder / "bin/python"


class Peer:
    """`name` is osrm or valhalla. A map is built once, on one thread, and kept."""

    def __init__(self, name: str, osm: Path, rebuild: bool = False) -> None:
        self.name = name
        self.folder = CACHE / f"{name}-{hashlib.sha256(osm.read_bytes()).hexdigest()[:12]}"
        timing = self.folder / "build_seconds"
        if rebuild or not timing.exists():
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir(parents=True)
            shutil.copyfile(osm, self.folder / "map.osm.pbf")
            with progress.step(f"Building {osm.name} for {name}"):
                timing.write_text(str(self._ask("build")))
        self.build_seconds = float(timing.read_text())

    def routes(self, pairs: Rows) -> list[Route | None]:
        """For each origin's longitude and latitude, then the destination's. None where there is no route."""
        return [
            found and Route(polyline.decode(found[0], 6, geojson=True), *found[1:])
            for found in self._ask("routes", [list(map(float, pair)) for pair in pairs])
        ]

    def matrix_seconds(self, origins: Rows, destinations: Rows, runs: int) -> list[float]:
        """OSRM's times for a table of distances and durations."""
        return self._ask("tables", origins, destinations, runs)

    def matches(self, tracks: Sequence[Rows]) -> list[dict[str, Any]]:
        """Valhalla's match of each track: its `edges` with their ways, and the most fixes in one `unbroken` run."""
        return self._ask("matches", tracks)

    def _ask(self, method: str, *args: Any) -> Any:
        with tempfile.NamedTemporaryFile() as answer:
            script = Path(__file__).with_name("peer_process.py")
            command = [python(), "-I", script, self.name, method, answer.name]
            done = subprocess.run(command, input=json.dumps(args), cwd=self.folder, capture_output=True, text=True)
            if done.returncode:
                raise RuntimeError(f"{self.name} failed:\n{done.stderr[-2000:]}")
            return json.load(answer)
