"""Valhalla's map matching, run by the peers' own Python in a map's folder: ANSWER_FILE, with tracks as JSON."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import valhalla

WANTED = ["edge.id", "edge.way_id", "matched.type", "matched.end_route_discontinuity"]


def match(engine: Any, track: list[list[float]]) -> dict[str, Any]:
    """The ways driven, the most fixes in one unbroken match, and the seconds taken."""
    shape = [dict(zip(("lon", "lat", "time"), fix, strict=False)) for fix in track]
    filters = {"action": "include", "attributes": WANTED}
    asked = json.dumps({"shape": shape, "costing": "auto", "shape_match": "map_snap", "filters": filters})
    start = time.perf_counter()
    try:
        answer = engine.trace_attributes(asked)
    except RuntimeError:
        answer = "{}"
    seconds, found = time.perf_counter() - start, json.loads(answer)
    runs = [0]
    for point in found.get("matched_points", []):
        runs[-1] += point["type"] != "unmatched"
        if point.get("end_route_discontinuity"):
            runs.append(0)
    edges = [(edge["id"], edge["way_id"]) for edge in found.get("edges", [])]
    return {"edges": edges, "unbroken": max(runs), "seconds": seconds}


if __name__ == "__main__":
    config = json.loads(Path("config.json").read_text())
    # Its limits are for a public server, and its default breaks a match at a minute on a motorway.
    config["service_limits"]["trace"] |= {"max_shape": 100_000, "max_distance": 2e6}
    config["meili"]["default"]["breakage_distance"] = 5000
    Path("matching.json").write_text(json.dumps(config))
    actor = valhalla.Actor("matching.json")
    Path(sys.argv[1]).write_text(json.dumps([match(actor, track) for track in json.load(sys.stdin)]))
