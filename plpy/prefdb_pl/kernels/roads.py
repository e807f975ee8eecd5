"""The road network as kernels see it. Arcs, states and moves are numbered from 0, not by their ids."""

import math
from typing import NamedTuple

from numba import int64

from prefdb_pl.kernels.jit import F32, F64, I32, U32, Bool, Table, leaf

METRES_PER_DEGREE = 111_195.0


class Roads(NamedTuple):
    first_point: U32  # of each arc, in driving direction
    point: Table[F64]  # longitude, latitude
    offset: F32  # metres from the start of the point's arc
    point_arc: U32
    length: F32
    twin: I32  # the same road's opposite arc, or -1
    connected: Bool  # part of the network at large, not of an island or a dead end
    restricted: Bool  # private, or for destinations only
    first_cell: U32  # a hashed grid of the segments that can be snapped to,
    cell_point: U32  # each known by its first point; twins are listed once


class Moves(NamedTuple):
    """The search graph. A move is a turn made from one state to another.

    State `a` is arc `a`. Further states remember the way into a restriction that spans several arcs.
    """

    state_arc: U32
    first_extra: U32  # the further states of arc `a` are first_extra[a] to first_extra[a + 1]
    first_move: U32  # of each state
    tail: U32
    head: U32
    surcharged: Bool  # enters a private or destination-only road


@leaf
def metres_per_degree_east(latitude: float) -> float:
    return METRES_PER_DEGREE * max(math.cos(math.radians(latitude)), 0.01)


@leaf
def metres_between(lon: float, lat: float, other_lon: float, other_lat: float, east: float) -> float:
    """For nearby points, where a degree of longitude is `east` metres."""
    return math.sqrt(((lon - other_lon) * east) ** 2 + ((lat - other_lat) * METRES_PER_DEGREE) ** 2)


@leaf
def moves_from(moves: Moves, state: int) -> range:
    """Signed, as Numba makes a float of a variable that may be unsigned or -1."""
    return range(int64(moves.first_move[state]), int64(moves.first_move[state + 1]))


@leaf
def move_onto(moves: Moves, state: int, arc: int) -> int:
    """The move from a state onto an arc, or -1 where that turn is banned or impossible."""
    for move in moves_from(moves, state):
        if moves.state_arc[moves.head[move]] == arc:
            return move
    return -1
