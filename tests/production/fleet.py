"""A drawn grid of streets, and three drivers' trips on it."""

import string

import numpy as np

from tests.drawn import Drawn
from tests.trips import gps

SIDE = 6
LETTERS = np.array(list(string.ascii_letters[: SIDE * SIDE])).reshape(SIDE, SIDE)
DRIVERS = ("annabel", "boris", "7")
QUICKLY = ("--clusters", 2, "--iterations", 60, "--pathfinding-interval", 20, "--clustering-interval", 20)
QUICKLY += ("--road-rounds", 2, "--no-safeguards")


def grid(step_m=300):
    kinds = ("highway=secondary", "", "highway=tertiary", "", "maxspeed=20")
    ways = {"".join(line): kinds[number % 5] for number, line in enumerate([*LETTERS, *LETTERS.T])}
    return Drawn("\n".join(map("".join, LETTERS)), ways, step_m=step_m)


GRID = grid()
ORIGIN, DESTINATION = (f"'{GRID.point(LETTERS[at, at])}'::geometry" for at in (0, -1))
ENDS = f"{ORIGIN}, {DESTINATION}"
NOON = "'2024-03-04 12:00Z'"
ROUTE = f"SELECT summary::text FROM personal_route_summary('annabel', {ENDS}, {NOON}) summary"


def write_trips(path, each=20, first_day=0):
    """From near one corner to near the other. One driver goes east first, the others south first."""
    rng, tracks = np.random.default_rng(first_day), {}
    for number, driver in enumerate(DRIVERS):
        letters, days = LETTERS.T if number else LETTERS, []
        for day in range(first_day, first_day + each):
            (top, left), (bottom, right) = rng.integers(0, 2, 2), rng.integers(3, SIDE, 2)
            line = [GRID[name] for name in (*letters[top, left:right], *letters[top : bottom + 1, right])]
            days.append(gps.drive(line, gps.START + 86400 * day + 3600 * number, every=10))
        tracks[driver] = gps.noisy(np.vstack(days), 3)
    return gps.write(path, **tracks)
