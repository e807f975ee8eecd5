"""Map matching: a hidden Markov model on the turn graph (after Newson and Krumm).

A hidden state is a place near a fix. Its cost, a negative log-likelihood, grows with the distance from the
fix and in proportion to the effort of driving there. As that is linear, one search from all places at once
finds each next place's best predecessor, and no table of distances is needed. A place may also be kept
while fixes pass: that explains a standing car and a stray fix alike, without inventing a loop.
"""

from typing import NamedTuple

import numpy as np
from numba import int64

from prefdb_pl.kernels.heap import pop, push
from prefdb_pl.kernels.jit import F32, F64, I64, U32, Out, kernel, leaf
from prefdb_pl.kernels.lines import locate
from prefdb_pl.kernels.roads import Moves, Roads, metres_between, metres_per_degree_east, moves_from
from prefdb_pl.kernels.snapping import Nearby, find_nearby, new_nearby
from prefdb_pl.kernels.trellis import MAX_TOKENS, Trellis, add_label, add_token, prune_labels, prune_tokens, trace_back

NOISE_M = 8.0
RADIUS_M = 50.0
INDEPENDENT_M = 80.0  # fixes nearer together share much of their error, so each counts for less
STRAY = 20.0  # the cost of ignoring a fix
MAX_STRAYS = 5  # in a row, near roads, before the match breaks
MAX_STRAY_M = 600.0  # about what those cover at a fix every 15 s; denser fixes may stray as far
BEAMS = (9.0, 45.0)  # places that cost so much more than the best are dropped; the second is a last resort
WORK = 500_000  # labels, or the like, between two chances to cancel


class Effort(NamedTuple):
    """How unlikely driving is, in metres. It follows from the map alone, never from learned preferences."""

    per_metre: F32  # for each arc, at least 1
    per_move: F32


@leaf
def _surprise(metres: float) -> float:
    """Gaussian close by and exponential further out, as real GPS errors have heavy tails."""
    spread = metres / NOISE_M
    return 0.5 * spread * spread if spread < 2 else 2 * spread - 2


@leaf
def _place_of(t: Trellis, found: Nearby, count: int, arc: int) -> int:
    place = t.arc_place[arc]
    return place if 0 <= place < count and found.arc[place] == arc else -1


@leaf
def _advance(
    roads: Roads, moves: Moves, effort: Effort, t: Trellis, found: Nearby, count: int,
    lon: float, lat: float, fix: int, stride: float, start: int, end: int, labels: int, beam: float,
) -> tuple[int, int, float]:  # fmt: skip
    """From the tokens `start` to `end`, add those after a fix `stride` metres on from the last.

    Returns the new numbers of tokens and labels, and the least cost, counting any way still to drive.
    """
    east, rate = metres_per_degree_east(lat), _rate(stride)
    trust = min(max(stride / INDEPENDENT_M, 0.25), 1.0)
    tokens, old_labels, size, least, best = end, labels, 0, np.inf, np.inf
    for token in range(start, end):
        label, offset, cost = t.token_label[token], t.token_offset[token], t.token_cost[token]
        arc = int64(moves.state_arc[t.label_state[label]])
        x, y = locate(roads, arc, offset)
        away = metres_between(lon, lat, x, y, east)
        place = _place_of(t, found, count, arc)
        if place >= 0 and found.offset[place] >= offset:
            driven = max((found.offset[place] - offset) * effort.per_metre[arc], stride)
            new = cost + rate * driven + trust * _surprise(found.distance[place])
            tokens = add_token(t, tokens, label, found.offset[place], new, fix, token, 0)
            best = min(best, new)
        elif away < RADIUS_M:
            new = cost + rate * stride + trust * _surprise(away)
            tokens = add_token(t, tokens, label, offset, new, fix, token, 0)
            best = min(best, new)
        elif t.token_strays[token] < MAX_STRAYS or away < MAX_STRAY_M:
            new = cost + rate * stride + STRAY
            if new + rate * away < best + beam:
                strays = t.token_strays[token] + 1
                tokens = add_token(t, tokens, label, offset, new, t.token_fix[token], t.token_before[token], strays)
                best = min(best, new + rate * away)
        least = min(least, cost + rate * away)
        cost += rate * (roads.length[arc] - offset) * effort.per_metre[arc]
        labels, size = _expand(
            roads, moves, effort, t, label, token, cost, lon, lat, east, rate, old_labels, labels, size
        )

    waiting = count
    limit = least + 4 * (STRAY + beam)
    while size and waiting and t.keys[0] < min(best + beam, limit) and labels + size < len(t.keys) - 1024:
        label = int64(t.queue[0])
        size = pop(t.keys, t.queue, size)
        state, token, cost = t.label_state[label], t.label_token[label], t.label_cost[label]
        if t.state_label[state] != label:
            continue
        arc = int64(moves.state_arc[state])
        place = _place_of(t, found, count, arc)
        if place >= 0:
            waiting -= state == arc
            arrival = max(
                cost + rate * found.offset[place] * effort.per_metre[arc], t.token_cost[token] + rate * stride
            )
            new = arrival + trust * _surprise(found.distance[place])
            if new < best + beam and tokens < end + 4 * MAX_TOKENS:
                tokens = add_token(t, tokens, label, found.offset[place], new, fix, token, 0)
                best = min(best, new)
        cost += rate * roads.length[arc] * effort.per_metre[arc]
        labels, size = _expand(
            roads, moves, effort, t, label, token, cost, lon, lat, east, rate, old_labels, labels, size
        )
    return tokens, labels, best


@leaf
def _rate(stride: float) -> float:
    """The cost of a metre of effort. Roads wind more between fixes that are far apart."""
    return 1 / (20.0 + 0.1 * stride)


@leaf
def _expand(
    roads: Roads, moves: Moves, effort: Effort, t: Trellis, label: int, token: int, cost: float,
    lon: float, lat: float, east: float, rate: float, old_labels: int, labels: int, size: int,
) -> tuple[int, int]:  # fmt: skip
    """Queue the states that follow a label, whose arc ends at `cost`. The straight line guides the search."""
    state = t.label_state[label]
    vertex = roads.first_point[moves.state_arc[state] + 1] - 1
    ahead = rate * metres_between(lon, lat, roads.point[vertex, 0], roads.point[vertex, 1], east)
    for move in moves_from(moves, state):
        head, through = moves.head[move], cost + rate * effort.per_move[move]
        known = t.state_label[head]
        if labels < len(t.keys) and not (
            old_labels <= known < labels and t.label_state[known] == head and t.label_cost[known] <= through
        ):
            size = push(t.keys, t.queue, size, through + ahead, labels)
            labels = add_label(t, labels, head, label, token, through)
    return labels, size


@kernel
def follow(
    roads: Roads, moves: Moves, effort: Effort, t: Trellis, lon: F64, lat: F64, fixes: I64, beam: float,
    saved: Out[F64],
) -> tuple[bool, tuple[U32, I64, I64, F64]]:  # fmt: skip
    """Match these fixes for as long as the match holds. Returns whether that is done, and what `trace_back` does.

    `saved` begins as six zeros. Call again with it until the match is done.
    """
    begin, start, end, labels, last = (int(saved[0]), int(saved[1]), int(saved[2]), int(saved[3]), int(saved[4]))
    unstarted, found, work = saved[5], new_nearby(), 0  # the cost of ignoring every fix so far
    for place in range(begin, len(fixes)):
        if work > WORK:
            saved[0], saved[1], saved[2], saved[3], saved[4], saved[5] = (place, start, end, labels, last, unstarted)
            return False, trace_back(moves, t, -1)
        if max(end, labels) + 8 * MAX_TOKENS > len(t.keys):
            break
        fix, work = fixes[place], work + 10
        x, y = lon[fix], lat[fix]
        count = find_nearby(roads, x, y, RADIUS_M, RADIUS_M, False, found)
        if not count:
            continue
        for near in range(count):
            t.arc_place[found.arc[near]] = near
        stride = metres_between(x, y, lon[last], lat[last], metres_per_degree_east(y)) if end else 0.0
        tokens, made, best = _advance(
            roads, moves, effort, t, found, count, x, y, fix, stride, start, end, labels, beam
        )
        unstarted += _rate(stride) * stride
        for near in range(count if place <= MAX_STRAYS or not end else 0):
            cost = unstarted + _surprise(found.distance[near])
            if cost < best + beam and made < len(t.keys):
                tokens = add_token(t, tokens, made, found.offset[near], cost, fix, -1, 0)
                made = add_label(t, made, found.arc[near], -1, -1, np.inf)
                best = min(best, cost)
        unstarted += STRAY
        tokens = prune_tokens(t, end, tokens, best + beam)
        if tokens == end:
            break
        start, end, last, work = end, tokens, fix, work + made - labels
        labels = prune_labels(t, start, end, labels, made)
    return True, trace_back(moves, t, start + int(t.token_cost[start:end].argmin()) if end else -1)
