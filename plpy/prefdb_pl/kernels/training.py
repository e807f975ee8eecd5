"""Routes as runs of moves: their features, and what they share."""

from typing import NamedTuple

import numpy as np

from prefdb_pl.kernels.jit import F32, F64, I32, I64, U32, Out, Table, kernel
from prefdb_pl.kernels.pricing import Speeds, seconds
from prefdb_pl.kernels.roads import Moves, move_onto


class Runs(NamedTuple):
    """Route i is `move[start[i] : end[i]]`."""

    start: I64
    end: I64
    move: U32


class Features(NamedTuple):
    arc_features: Table[F32]
    turn_features: Table[F32]
    move_turn: U32
    move_arc: U32


@kernel
def moves_along(moves: Moves, counts: I64, arcs: I64) -> tuple[I64, U32]:
    """Routes given as so many arcs each, as numbers of moves and the moves. One ends at any illegal turn."""
    lengths, result = np.zeros(len(counts), np.int64), np.empty(len(arcs), np.uint32)
    read = written = 0
    for route, count in enumerate(counts):
        state = arcs[read]
        for place in range(read + 1, read + count):
            move = move_onto(moves, state, arcs[place])
            if move < 0:
                break
            result[written], state = move, moves.head[move]
            written += 1
            lengths[route] += 1
        read += count
    return lengths, result[:written]


@kernel
def sum_features(features: Features, speeds: Speeds, multiplier: F32, runs: Runs, intervals: I64) -> Table[F32]:
    """Each move's features are scaled by its multiplier, so cost stays linear in the preference."""
    along, at_turn = features.arc_features, features.turn_features
    sums = np.zeros((len(intervals), along.shape[1] + at_turn.shape[1]), np.float32)
    for route, interval in enumerate(intervals):
        for place in range(runs.start[route], runs.end[route]):
            move = runs.move[place]
            arc, turn, scale = features.move_arc[move], features.move_turn[move], multiplier[move]
            sums[route, 0] += scale * seconds(speeds, arc, interval)
            for feature in range(1, along.shape[1]):
                sums[route, feature] += scale * along[arc, feature]
            for feature in range(at_turn.shape[1]):
                sums[route, along.shape[1] + feature] += scale * at_turn[turn, feature]
    return sums


@kernel
def overlap(move_turn: U32, one: Runs, other: Runs) -> Table[I32]:
    """For pairs of routes as sets of turns: the size of one, of the other, and of their intersection."""
    sizes = np.zeros((len(one.start), 3), np.int32)
    mark = np.zeros(len(move_turn), np.int32)
    for route in range(len(sizes)):
        in_one, in_other = 2 * route + 1, 2 * route + 2
        for place in range(one.start[route], one.end[route]):
            turn = move_turn[one.move[place]]
            sizes[route, 0] += mark[turn] != in_one
            mark[turn] = in_one
        for place in range(other.start[route], other.end[route]):
            turn = move_turn[other.move[place]]
            sizes[route, 1] += mark[turn] != in_other
            sizes[route, 2] += mark[turn] == in_one
            mark[turn] = in_other
    return sizes


@kernel
def tally(runs: Runs, weights: F64, counts: Out[F64]) -> None:
    """Add each route's weight to the count of every move on it."""
    for route, weight in enumerate(weights):
        for place in range(runs.start[route], runs.end[route]):
            counts[runs.move[place]] += weight


@kernel
def transpose(table: Table[F32], into: Out[Table[F32]]) -> None:
    """In blocks that fit the cache, which NumPy's copy does not use."""
    rows, columns = table.shape
    for top in range(0, rows, 256):
        for left in range(0, columns, 256):
            for column in range(left, min(left + 256, columns)):
                for row in range(top, min(top + 256, rows)):
                    into[column, row] = table[row, column]
