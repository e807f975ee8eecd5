"""Map matching beside Valhalla and fastmm: python -m benchmarks.matching [accuracy] [whole] [speed] [imports]"""

import functools
import itertools
import json
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import osmium
import shapely

from benchmarks import peers
from prefdb.commands.common import show
from prefdb.database import Connection, Database, value
from prefdb.readers.options import Reading, ReadOptions
from prefdb.readers.tracks import read_tracks
from prefdb.roads.graph import metres
from prefdb.roads.importing import import_osm
from prefdb.server.home import Home
from prefdb.trips.store import to_wkb

DATA = Path(__file__).parents[2] / "shared" / "data"
PORTO_MAP, PORTO_TRIPS = DATA / "porto/porto.osm.pbf", DATA / "porto/trips.csv.gz"
INTERVALS_S = (1, 15, 30, 60)
RUNS = 3
Result = dict[str, Any]


def accuracy(home: Home) -> Result:
    """Mean mismatch, (length added + length missed) / true length, on tracks whose true route is known."""
    db, folder = Database.embedded(home, "labelled"), peers.CACHE / "labelled"
    with tarfile.open(next((DATA / "matching").glob("*.tar.xz"))) as archive:
        archive.extractall(folder, **({"filter": "data"} if hasattr(tarfile, "data_filter") else {}))
    scores = []
    for path in sorted(folder.glob("*/*.track")):
        osm, length, truth = _labelled_map(path)
        import_osm(db, osm, "UTC")
        fixes = np.loadtxt(path) + np.array([0, 0, 1.4e9])
        tracks = [_thinned(fixes, every) for every in INTERVALS_S]
        with db.connect() as conn:
            ours = [_our_edges(conn, track) for track in tracks]
        theirs = [found["edges"] for found in _valhalla(osm, tracks)]
        scores.append([[_mismatch(edges, truth, length) for edges in side] for side in (ours, theirs)])
    columns = [f"{every} s" for every in INTERVALS_S]
    means = zip(("prefdb", "Valhalla"), np.mean(scores, axis=0).tolist(), strict=True)
    return {"mismatch": {name: dict(zip(columns, row, strict=True)) for name, row in means}}


def _labelled_map(track: Path) -> tuple[Path, np.ndarray, Counter[int]]:
    """The track's map with a way for each road, the length of each way by its id, and the ways driven."""
    nodes = np.loadtxt(track.with_suffix(".nodes"))
    arcs, route = (np.loadtxt(track.with_suffix(suffix), int) for suffix in (".arcs", ".route"))
    _, first, way = np.unique(np.sort(arcs), axis=0, return_index=True, return_inverse=True)
    directed, osm = set(map(tuple, arcs.tolist())), track.with_suffix(".osm.pbf")
    with osmium.SimpleWriter(osm, overwrite=True) as writer:
        for node, place in enumerate(nodes.tolist(), 1):
            writer.add_node(osmium.osm.mutable.Node(id=node, location=tuple(place)))
        for number, (source, target) in enumerate(arcs[first].tolist(), 1):
            tags = {"highway": "tertiary", "oneway": "no" if (target, source) in directed else "yes"}
            writer.add_way(osmium.osm.mutable.Way(id=number, nodes=[source + 1, target + 1], tags=tags))
    length = np.hypot(*metres(nodes[arcs[first, 0]], nodes[arcs[first, 1]]))
    return osm, np.append(0, length), Counter((way.ravel()[route] + 1).tolist())


def _thinned(fixes: np.ndarray, every: int) -> np.ndarray:
    """The first fix of each interval, and the last of all."""
    first = np.unique((fixes[:, 2] - fixes[0, 2]) // every, return_index=True)[1]
    return fixes[np.union1d(first, len(fixes) - 1)]


def _our_edges(conn: Connection, fixes: np.ndarray) -> list[tuple[int, int]]:
    query = """SELECT id, osm_way_id FROM match_track(ST_GeomFromWKB(%b)), unnest(arcs) WITH ORDINALITY step (id, place)
               JOIN arc USING (id) ORDER BY part, place"""
    return conn.execute(query, [to_wkb(fixes)]).fetchall()


def _mismatch(edges: Iterable[Sequence[int]], truth: Counter[int], length: np.ndarray) -> float:
    """`edges` are pairs of a directed edge and its way. One that ends a piece and begins the next counts once."""
    found = Counter(way for (_, way), _ in itertools.groupby(edges))
    return length[list(((found - truth) + (truth - found)).elements())].sum() / length[list(truth.elements())].sum()


def _valhalla(osm: Path, tracks: Sequence[np.ndarray]) -> list[Result]:
    folder, script = peers.Peer("valhalla", osm).folder, Path(__file__).with_name("matching_process.py")
    given = json.dumps([track.tolist() for track in tracks]).encode()
    with tempfile.NamedTemporaryFile() as answer:
        subprocess.run(
            [peers.python(), "-I", script, answer.name], input=given, cwd=folder, check=True, capture_output=True
        )
        return json.load(answer)


def whole(home: Home) -> Result:
    """The share of Porto's trips with one unbroken match over 90% of their fixes, as recorded and thinned."""
    shares: dict[str, Result] = {"prefdb": {}, "Valhalla": {}}
    with _porto(home).connect() as conn:
        for every in (15, 60):
            tracks = [_thinned(track, every) for track in _porto_tracks()]
            _store(conn, tracks)
            query = "SELECT avg((matched_share >= 0.9::real IS TRUE)::int)::float8 FROM given, match_track(line)"
            shares["prefdb"][f"{every} s"] = value(conn, query)
            unbroken = np.array([found["unbroken"] for found in _valhalla(PORTO_MAP, tracks)])
            shares["Valhalla"][f"{every} s"] = float(np.mean(unbroken / list(map(len, tracks)) >= 0.9))
    return {"trips": len(tracks), "whole": shares}


def speed(home: Home) -> Result:
    """Fixes a second on one core, at the best of some runs: match_track in SQL, and fastmm in process."""
    import fastmm

    tracks, network = _porto_tracks(), fastmm.Network()
    corner = tracks[0][:1, :2]
    scale = np.ravel(metres(corner - 0.5, corner + 0.5))
    with _porto(home).connect() as conn:
        for arc, source, target, line in conn.execute("SELECT id, source, target, geom FROM arc ORDER BY id"):
            points = (shapely.get_coordinates(shapely.from_wkb(line)) - corner) * scale
            network.add_edge(arc, source, target, list(map(tuple, points.tolist())))
        network.finalize()
        peer = fastmm.FastMapMatch(network, fastmm.TransitionMode.SHORTEST, 1000, cache_dir=peers.CACHE / "fastmm")
        flat = [list(map(tuple, ((track[:, :2] - corner) * scale).tolist())) for track in tracks]
        trajectories = list(map(fastmm.Trajectory.from_xy_tuples, flat))
        _store(conn, tracks)
        seconds = []
        for _ in range(RUNS):
            start = time.perf_counter()
            conn.execute("SELECT sum(ST_NPoints(geom)) FROM given, match_track(line)")
            middle = time.perf_counter()
            for trajectory in trajectories:
                peer.match(trajectory, max_candidates=8, candidate_search_radius=50, gps_error=15)
            seconds.append((middle - start, time.perf_counter() - middle))
    ours, theirs = (sum(map(len, tracks)) / np.min(seconds, axis=0)).tolist()
    return {"fixes_a_second": {"prefdb": ours, "fastmm": theirs, "ratio": ours / theirs}}


def imports(home: Home) -> Result:
    """`prefdb import trips` on all cores, and the megabytes that a million fixes then take, indexes included."""
    db, found = _porto(home), {}
    columns = [
        ("track", "twkb", "EXTENDED"),
        ("trip", "geom", "MAIN"),
        ("trip_route", "arcs", "EXTENDED"),
        ("trip_route", "seconds", "EXTENDED"),
    ]
    with db.connect() as conn:
        for compression, storage in (("none", "EXTERNAL"), ("lz4", None)):
            conn.execute("TRUNCATE track CASCADE")
            for table, column, usual in columns:
                conn.execute(f"ALTER TABLE {table} ALTER {column} SET STORAGE {storage or usual}")
            command = [sys.executable, "-m", "prefdb", "--db", db.url, "--json", "import", "trips", PORTO_TRIPS]
            start = time.perf_counter()
            points = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["points"]
            found[compression] = {"seconds": time.perf_counter() - start} | {
                f"{table} MB": value(conn, "SELECT pg_total_relation_size(%s)", table) / points for table, *_ in columns
            }
    return {"import": found}


def _porto(home: Home) -> Database:
    db = Database.embedded(home, "matching")
    with db.connect() as conn:
        if not value(conn, "SELECT true FROM map"):
            import_osm(db, PORTO_MAP)
    return db


@functools.cache
def _porto_tracks() -> list[np.ndarray]:
    """Those with 10 or more fixes and ends 500 m or more apart."""
    tracks = read_tracks([PORTO_TRIPS], ReadOptions(), Reading())
    long = [np.column_stack([track.lon, track.lat, track.time]) for track in tracks if len(track.lon) >= 10]
    return [fixes for fixes in long if np.hypot(*metres(fixes[:1], fixes[-1:])) >= 500]


def _store(conn: Connection, tracks: Sequence[np.ndarray]) -> None:
    """Without times, so that prefdb cuts no trip and drops no fix that the peers have to match."""
    conn.execute("DROP TABLE IF EXISTS pg_temp.given")
    query = "CREATE TEMP TABLE given AS SELECT ST_Force2D(ST_GeomFromWKB(wkb)) AS line FROM unnest(%b::bytea[]) wkb"
    conn.execute(query, [list(map(to_wkb, tracks))])


PARTS = {part.__name__: part for part in (accuracy, whole, speed, imports)}


def measure(home: Home, parts: Iterable[str] = PARTS) -> Result:
    return {name: figure for part in parts for name, figure in PARTS[part](home).items()}


if __name__ == "__main__":
    if not DATA.is_dir():
        sys.exit("../shared/data is absent")
    server = Home(peers.CACHE / "matching")
    try:
        show(measure(server, sys.argv[1:] or PARTS))
    finally:
        server.stop()
