"""What benchmarks.peers runs in the peers' own Python, in a map's folder: ENGINE METHOD ANSWER_FILE.

Each peer is timed in process, with whatever output prefdb does not give switched off.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import osrm
import valhalla

Rows = list[list[float]]


def run(*commands: list[Any]) -> float:
    """The processor seconds that they take."""
    for command in commands:
        subprocess.run(command, check=True, env={"PATH": str(Path(sys.executable).parent)})
    return os.times().children_user + os.times().children_system


class Osrm:
    def build(self) -> float:
        profile = Path(osrm.__file__).parent / "share/profiles/car.lua"
        return run(
            ["python", "-m", "osrm", "extract", "-t", "1", "-p", profile, "map.osm.pbf"],
            ["python", "-m", "osrm", "contract", "-t", "1", "map.osrm"],
        )

    def open(self) -> Any:
        return osrm.OSRM(storage_config="map.osrm", algorithm="CH", use_shared_memory=False)

    def routes(self, pairs: Rows) -> list[Any]:
        engine, found = self.open(), []
        for pair in pairs * 2:  # the first round warms it up
            start = time.perf_counter()
            asked = osrm.RouteParameters(
                coordinates=[tuple(pair[:2]), tuple(pair[2:])],
                overview="full",
                geometries="polyline6",
                generate_hints=False,
            )
            asked.skip_waypoints = True
            try:
                route = engine.Route(asked)["routes"][0]
                found.append([route["geometry"], route["distance"], route["duration"], time.perf_counter() - start])
            except RuntimeError:
                found.append(None)
        return found[len(pairs) :]

    def tables(self, origins: Rows, destinations: Rows, runs: int) -> list[float]:
        engine, seconds = self.open(), []
        points = [tuple(point) for point in origins + destinations]
        for _ in range(runs + 1):
            start = time.perf_counter()
            asked = osrm.TableParameters(
                coordinates=points,
                sources=list(range(len(origins))),
                destinations=list(range(len(origins), len(points))),
                annotations=["duration", "distance"],
                generate_hints=False,
            )
            asked.skip_waypoints = True
            engine.Table(asked)
            seconds.append(time.perf_counter() - start)
        return seconds[1:]


class Valhalla:
    def build(self) -> float:
        Path("tiles").mkdir()
        Path("config.json").write_text(json.dumps(valhalla.get_config(tile_extract="", tile_dir="tiles")))
        return run(["valhalla_build_tiles", "-c", "config.json", "-j", "1", "map.osm.pbf"])

    def routes(self, pairs: Rows) -> list[Any]:
        engine, found = valhalla.Actor("config.json"), []
        for pair in pairs[:100] + pairs:  # the first hundred load its tiles
            ends = [{"lon": lon, "lat": lat} for lon, lat in (pair[:2], pair[2:])]
            asked = json.dumps({"locations": ends, "costing": "auto", "directions_type": "none"})
            start = time.perf_counter()
            try:
                answer, taken = engine.route(asked), time.perf_counter() - start
            except RuntimeError:
                found.append(None)
                continue
            trip = json.loads(answer)["trip"]
            found.append([trip["legs"][0]["shape"], 1000 * trip["summary"]["length"], trip["summary"]["time"], taken])
        return found[len(found) - len(pairs) :]

    def matches(self, tracks: list[Rows]) -> list[dict[str, Any]]:
        config = json.loads(Path("config.json").read_text())
        # Its limits are for a public server, and its default breaks a match at a minute on a motorway.
        config["service_limits"]["trace"] |= {"max_shape": 100_000, "max_distance": 2e6}
        config["meili"]["default"]["breakage_distance"] = 5000
        Path("matching.json").write_text(json.dumps(config))
        engine = valhalla.Actor("matching.json")
        return [self._match(engine, track) for track in tracks]

    def _match(self, engine: Any, track: Rows) -> dict[str, Any]:
        shape = [dict(zip(("lon", "lat", "time"), fix, strict=False)) for fix in track]
        wanted = ["edge.id", "edge.way_id", "matched.type", "matched.end_route_discontinuity"]
        filters = {"action": "include", "attributes": wanted}
        asked = {"shape": shape, "costing": "auto", "shape_match": "map_snap", "filters": filters}
        try:
            found = json.loads(engine.trace_attributes(json.dumps(asked)))
        except RuntimeError:
            found = {}
        runs = [0]
        for point in found.get("matched_points", []):
            runs[-1] += point["type"] != "unmatched"
            if point.get("end_route_discontinuity"):
                runs.append(0)
        return {"edges": [(edge["id"], edge["way_id"]) for edge in found.get("edges", [])], "unbroken": max(runs)}


if __name__ == "__main__":
    engine, method, answer = sys.argv[1:]
    result = getattr({"osrm": Osrm, "valhalla": Valhalla}[engine](), method)(*json.load(sys.stdin))
    Path(answer).write_text(json.dumps(result))
