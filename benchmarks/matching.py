"""Map matching beside Valhalla and fastmm, and what trips take on disk. Writes docs/trips.md."""

import functools
import itertools
import tarfile
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import osmium
import shapely

from benchmarks.harness import CACHE, DATA, PORTO, PORTO_TRIPS, command, run_parts
from benchmarks.measures import Row, compare
from benchmarks.pages import table, write
from benchmarks.peers import Peer
from benchmarks.workload import Workload
from prefdb.database import Connection, Database, value
from prefdb.readers.options import Reading, ReadOptions
from prefdb.readers.tracks import read_tracks
from prefdb.roads.graph import metres
from prefdb.roads.importing import import_osm
from prefdb.trips.store import to_wkb

PAGE = "trips.md"
INTERVALS_S = (1, 15, 30, 60)
RUNS = 3


def accuracy(db: Database) -> None:
    """Mean mismatch, (length added + length missed) / true length, on tracks whose true route is known."""
    folder = CACHE / "labelled"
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
    rows = [
        [name, *means] for name, means in zip(("prefdb", "Valhalla"), np.mean(scores, axis=0).tolist(), strict=True)
    ]
    write(PAGE, "mismatch", table(["Mismatch, a fix every", *(f"{every} s" for every in INTERVALS_S)], rows))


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


def _valhalla(osm: Path, tracks: Sequence[np.ndarray]) -> list[dict[str, Any]]:
    return Peer("valhalla", osm).matches([track.tolist() for track in tracks])


def whole(db: Database) -> None:
    """The share of Porto's trips with one unbroken match over 90% of their fixes, as recorded and thinned."""
    import_osm(db, PORTO)
    ours, theirs = ["prefdb"], ["Valhalla"]
    with db.connect() as conn:
        for every in (15, 60):
            tracks = [_thinned(track, every) for track in _porto_tracks()]
            _store(conn, tracks)
            query = "SELECT avg((matched_share >= 0.9::real IS TRUE)::int) FROM given, match_track(line)"
            ours.append(f"{value(conn, query):.1%}")
            unbroken = np.array([found["unbroken"] for found in _valhalla(PORTO, tracks)])
            theirs.append(f"{np.mean(unbroken / list(map(len, tracks)) >= 0.9):.1%}")
    write(
        PAGE,
        "whole",
        table([f"{len(tracks):,} Porto trips matched whole, a fix every", "15 s", "60 s"], [ours, theirs]),
    )


def speed(work: Workload) -> list[Row]:
    """On one core: match_track in SQL, and fastmm in process."""
    import fastmm

    tracks, network = _porto_tracks(), fastmm.Network()
    corner = tracks[0][:1, :2]
    scale = np.ravel(metres(corner - 0.5, corner + 0.5))
    with work.db.connect() as conn:
        for arc, source, target, line in conn.execute("SELECT id, source, target, geom FROM arc ORDER BY id"):
            points = (shapely.get_coordinates(shapely.from_wkb(line)) - corner) * scale
            network.add_edge(arc, source, target, list(map(tuple, points.tolist())))
        network.finalize()
        peer = fastmm.FastMapMatch(network, fastmm.TransitionMode.SHORTEST, 1000, cache_dir=CACHE / "fastmm")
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
    ours, theirs = np.transpose(seconds) * 1000 / sum(map(len, tracks))
    return [compare("`match_track`, 1,000 fixes", ours, "fastmm", theirs, 2)]


def imports(db: Database) -> None:
    """`prefdb import trips` on all cores, and the megabytes that a million fixes then take, indexes included."""
    import_osm(db, PORTO)
    arrays = "SELECT attrelid::regclass, attname FROM pg_attribute WHERE attrelid = ANY(%s::regclass[]) AND attlen < 0"
    names, rows = ["track", "trip", "trip_route"], []
    with db.connect() as conn:
        for compression in ("LZ4, the default", "None"):
            done = command(db, "import", "trips", PORTO_TRIPS)
            sizes = [value(conn, "SELECT pg_total_relation_size(%s)", name) / done.result["points"] for name in names]
            rows.append([compression, f"{done.seconds:.1f} s", *(f"{size:.1f} MB" for size in (*sizes, sum(sizes)))])
            conn.execute("TRUNCATE track CASCADE")
            for name, column in conn.execute(arrays, [names]).fetchall():
                conn.execute(f"ALTER TABLE {name} ALTER {column} SET STORAGE EXTERNAL")
    write(PAGE, "storage", table(["Compression", "Import", *(f"`{name}`" for name in names), "In all"], rows))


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


if __name__ == "__main__":
    run_parts(__doc__, {part.__name__: part for part in (accuracy, whole, imports)})
