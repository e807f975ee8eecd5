"""How well routes are predicted on real trips, with default settings. Writes docs/accuracy.md."""

import json
import tempfile
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import DATA, PORTO, PORTO_TRIPS, command, import_porto, run_parts
from benchmarks.pages import table, write
from benchmarks.peers import Peer
from prefdb.learning import evaluation, scoring, trips

PAGE = "accuracy.md"
MEASURES = ("jaccard_distance", "f1", "exact", "fix_coverage")


def scorecard(result, others=()):
    def cell(scores, name):
        low, high = scores["ci95"][name]
        return f"{scores[name]:.3f} ± {(high - low) / 2:.3f}"

    methods = result["methods"]
    rows = [[f"`{method}`", *(cell(scores, name) for name in MEASURES)] for method, scores in methods.items()]
    rows += [[name, "", "", "", cell(scores, "fix_coverage")] for name, scores in others]
    gain = 1 - methods["personal"]["jaccard_distance"] / methods["fastest"]["jaccard_distance"]
    left_out = ", ".join(f"{count} `{reason}`" for reason, count in result["left_out"].items())
    passing = result["trips"] + sum(
        result["left_out"].get(reason, 0) for reason in ("unmatched", "off_map", "on_one_arc")
    )
    return (
        table(["Method", "Jaccard distance", "F1", "Exact", "Fix coverage"], rows)
        + f"\n\n`personal` is {gain:.1%} closer than `fastest`. Trained on {result['training_trips']:,} trips and scored on "
        f"{result['trips']:,}, which is {result['trips'] / passing:.1%} of the test period's trips that pass the paper's "
        f"filters; left out: {left_out}. Fix coverage counts {result['coverage_trips']:,} of them. "
        f"The median error of `duration_s` is {result['duration_error']:.1%}. In hindsight, which is no prediction, "
        f"`paper` reaches {result['hindsight']['paper']:.3f}."
    )


def porto(db):
    import_porto(db)
    result = command(db, "evaluate").result
    with db.connect() as conn:
        fixes = list(scoring.raw_fixes(conn, evaluation.split(trips.usable(conn))[1].id).values())
    peers = []
    for name in ("OSRM", "Valhalla"):
        routes = Peer(name.lower(), PORTO).routes([(*points[0], *points[-1]) for points in fixes])
        covered = [
            scoring.fix_coverage(points, np.array(route.line)) if route else 0
            for points, route in zip(fixes, routes, strict=True)
        ]
        peers.append((name, scoring.with_intervals({"fix_coverage": np.array(covered)})))
    write(PAGE, "porto", scorecard(result, peers))


def thinned(db):
    frame = pd.read_csv(PORTO_TRIPS)
    frame["POLYLINE"] = [json.dumps(json.loads(line)[::4]) for line in frame["POLYLINE"]]
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(Path(folder, "trips.csv"), index=False)
        command(db, "import", "osm", PORTO)
        command(db, "import", "trips", Path(folder, "trips.csv"), "--fix-interval", 60)
        write(PAGE, "thinned", scorecard(command(db, "evaluate").result))


def edit_distance(one, other):
    row = list(range(len(other) + 1))
    for place, item in enumerate(one, 1):
        before, row = row, [place]
        for (diagonal, above), candidate in zip(pairwise(before), other, strict=True):
            row.append(min(diagonal + (item != candidate), above + 1, row[-1] + 1))
    return row[-1]


def shanghai_distances(conn, test, preference):
    """For each test route: the least edit distance, over all test routes with its ends, by their length."""
    references = defaultdict(set)
    for route in test:
        references[route[0], route[-1]].add(route)
    edges = f"SELECT * FROM personal_edges(NULL, preference => '{preference}')"
    conn.execute("SELECT cch_build(%s, %s)", [preference, edges])
    query = """
        SELECT array_agg(arc.external_id ORDER BY seq)
        FROM arc first, arc last, cch_dijkstra(%s, first.id, last.id) JOIN arc ON arc.id = node
        WHERE first.external_id = %s AND last.external_id = %s"""
    found = {ends: conn.execute(query, [preference, *ends]).fetchone()[0] or [] for ends in references}
    distance = {
        ends: min(1, *(edit_distance(found[ends], route) / len(route) for route in routes))
        for ends, routes in references.items()
    }
    return np.array([distance[route[0], route[-1]] for route in test])


def shanghai(db):
    folder = DATA / "shanghai"
    files = (folder / "train_CV0_size10000.csv.gz", folder / "test_CV0.csv.gz")
    training, test = ([tuple(path.split("_")) for path in pd.read_csv(file)["path"]] for file in files)
    known = {(route[0], route[-1]) for route in training}
    new = np.array([(route[0], route[-1]) not in known for route in test])
    with db.connect() as conn:
        command(db, "import", "network", folder / "edge.txt", "--nodes", folder / "node.txt")
        command(db, "import", "trips", files[0])
        command(db, "train")
        distances = {name: shanghai_distances(conn, test, name) for name in ("shortest", "fastest", "fleet")}
    header = ["Method", f"All {len(test):,} test trips", f"The {new.sum():,} whose ends no training trip shares"]
    write(
        PAGE,
        "shanghai",
        table(header, [[f"`{name}`", found.mean(), found[new].mean()] for name, found in distances.items()]),
    )


if __name__ == "__main__":
    run_parts(__doc__, {"porto": porto, "thinned": thinned, "shanghai": shanghai})
