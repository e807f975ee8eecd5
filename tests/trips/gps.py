"""Simulated fixes: arrays with a row of longitude, latitude and Unix seconds for each."""

import numpy as np
import shapely

from prefdb.database import rows
from tests.drawn import Drawn

START = 1_700_000_000
# Blocks of 500 m by 300 m, a dead end and an island.
BLOCKS = {
    "picture": """
    a-1-------b---------c-------2-d
    |         |         |         |
    |         |         3         |
    |         |         |         |
    |         |         |         |
    |         |         |         |
    e---------f---------g---------h
                        |
                        |
                        i          4


                                                  j-------------------k
    """,
    "ways": dict.fromkeys(["ab", "bc", "cd", "ef", "fg", "gh", "ae", "bf", "cg", "dh", "gi", "jk"], ""),
    "step_m": 50,
}
MAP = Drawn(**BLOCKS)


def _degree(lat):
    return 111_195 * np.array([np.cos(np.radians(lat)), 1])


def drive(line, start=START, every=5, speed=5.0):
    """Along points, or along the named places of MAP."""
    line = np.array([MAP[name] for name in line] if isinstance(line, str) else line)
    steps = np.hypot(*(np.diff(line, axis=0) * _degree(line[0, 1])).T)
    seconds = np.append(0, np.cumsum(steps)) / speed
    time = np.arange(0, seconds[-1] + every, every)
    return np.column_stack([*(np.interp(time, seconds, axis) for axis in line.T), start + time])


def stand(place, seconds, every=5):
    time = np.arange(0, seconds, every)
    return np.column_stack([np.tile(MAP[place], (len(time), 1)), START + time])


def chain(*parts, pause=5):
    """One after another."""
    fixes = parts[0]
    for part in parts[1:]:
        fixes = np.vstack([fixes, part + np.array([0, 0, fixes[-1, 2] + pause - part[0, 2]])])
    return fixes


def noisy(fixes, metres, seed=0):
    noise = np.random.default_rng(seed).normal(0, metres, (len(fixes), 2)) / _degree(fixes[0, 1])
    return np.column_stack([fixes[:, :2] + noise, fixes[:, 2]])


def wkt(fixes):
    points = ", ".join(" ".join(map(repr, fix)) for fix in fixes.tolist())
    return f"SRID=4326;LINESTRING{' M ' if fixes.shape[1] == 3 else ''}({points})"


def points(hex_wkb):
    return shapely.get_coordinates(shapely.from_wkb(hex_wkb))


def write(path, **drivers):
    """A row per fix, with no trip ids."""
    lines = [f"{name},{x:.7f},{y:.7f},{t:.0f}\n" for name, fixes in drivers.items() for x, y, t in fixes]
    path.write_text("driver,lon,lat,time\n" + "".join(lines))
    return path


def vertices(arcs="arcs"):
    """SQL for the letters that a route passes between its first arc and its last."""
    return f"""(SELECT string_agg(chr(osm_node_id::int), '' ORDER BY place)
                FROM unnest({arcs}[2:]) WITH ORDINALITY step (id, place)
                JOIN arc USING (id) JOIN vertex ON vertex.id = source)"""


def match(conn, fixes):
    return rows(conn, f"SELECT *, {vertices()} AS via FROM match_track(%s)", wkt(fixes))
