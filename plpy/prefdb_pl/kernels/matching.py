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
from prefdb_pl.kernels.jit import F32, F64, I32, I64, U32, Out, kernel, leaf
from prefdb_pl.kernels.lines import locate
from prefdb_pl.kernels.roads import Moves, Roads, metres_between, metres_per_degree_east, moves_from
from prefdb_pl.kernels.snapping import Nearby, find_nearby, new_nearby

NOISE_M = 8.0
RADIUS_M = 50.0
SPACING_M = 25.0  # a fix nearer than this to the last one used says more about noise than about the road
STRAY = 14.0  # the cost of ignoring a fix
MAX_STRAYS = 5  # in a row, near roads, before the match breaks
BEAMS = (14.0, 45.0)  # places that cost so much more than the best are dropped; the second is a last resort
MAX_TOKENS = 128  # for one fix


class Effort(NamedTuple):
    """How unlikely driving is, in metres. It follows from the map alone, never from learned preferences."""

    per_metre: F32  # for each arc, at least 1
    per_move: F32


class Trellis(NamedTuple):
    """Working memory. A label is a state entered; a token is a place after some fix, on a label's arc."""

    label_state: Out[U32]
    label_before: Out[I32]  # the label driven from, or -1
    label_token: Out[I32]  # the token whose search made it
    label_cost: Out[F64]  # at the start of its arc
    state_label: Out[I32]  # by state, its latest label; checked before use, so never cleared
    arc_place: Out[I32]  # by arc, its place in the list of nearby arcs; likewise
    token_label: Out[I32]
    token_offset: Out[F64]
    token_cost: Out[F64]
    token_fix: Out[I32]  # the last fix that it explains
    token_before: Out[I32]
    token_strays: Out[I32]
    keys: Out[F64]
    queue: Out[U32]


@leaf
def _surprise(metres: float) -> float:
    """Gaussian close by and exponential further out, as real GPS errors have heavy tails."""
    spread = metres / NOISE_M
    return 0.5 * spread * spread if spread < 1.5 else 1.5 * spread - 1.125


@leaf
def _add_token(
    t: Trellis, token: int, label: int, offset: float, cost: float, fix: int, before: int, strays: int
) -> int:
    t.token_label[token], t.token_offset[token], t.token_cost[token] = label, offset, cost
    t.token_fix[token], t.token_before[token], t.token_strays[token] = fix, before, strays
    return token + 1


@leaf
def _add_label(t: Trellis, label: int, state: int, before: int, token: int, cost: float) -> int:
    t.label_state[label], t.label_before[label], t.label_token[label] = state, before, token
    t.label_cost[label], t.state_label[state] = cost, label
    return label + 1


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
    tokens, old_labels, size, least, best = end, labels, 0, np.inf, np.inf
    for token in range(start, end):
        label, offset, cost = t.token_label[token], t.token_offset[token], t.token_cost[token]
        arc = int64(moves.state_arc[t.label_state[label]])
        x, y = locate(roads, arc, offset)
        away = metres_between(lon, lat, x, y, east)
        place = _place_of(t, found, count, arc)
        if place >= 0 and found.offset[place] >= offset:
            driven = max((found.offset[place] - offset) * effort.per_metre[arc], stride)
            new = cost + rate * driven + _surprise(found.distance[place])
            tokens = _add_token(t, tokens, label, found.offset[place], new, fix, token, 0)
            best = min(best, new)
        elif away < RADIUS_M:
            new = cost + rate * stride + _surprise(away)
            tokens = _add_token(t, tokens, label, offset, new, fix, token, 0)
            best = min(best, new)
        elif t.token_strays[token] < MAX_STRAYS:
            new = cost + rate * stride + STRAY
            if new + rate * away < best + beam:
                strays = t.token_strays[token] + 1
                tokens = _add_token(
                    t, tokens, label, offset, new, t.token_fix[token], t.token_before[token], strays
                )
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
            new = arrival + _surprise(found.distance[place])
            if new < best + beam and tokens < end + 4 * MAX_TOKENS:
                tokens = _add_token(t, tokens, label, found.offset[place], new, fix, token, 0)
                best = min(best, new)
        cost += rate * roads.length[arc] * effort.per_metre[arc]
        labels, size = _expand(
            roads, moves, effort, t, label, token, cost, lon, lat, east, rate, old_labels, labels, size
        )
    return tokens, labels, best


@leaf
def _rate(stride: float) -> float:
    """The cost of a metre of effort. Roads wind more between fixes that are far apart."""
    return 1 / (8.0 + 0.1 * stride)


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
            labels = _add_label(t, labels, head, label, token, through)
    return labels, size


@leaf
def _prune(t: Trellis, start: int, end: int, ceiling: float) -> int:
    """Keep the tokens under the ceiling, and of those at one place the cheapest. Returns their end."""
    kept = start
    for token in range(start, end):
        if t.token_cost[token] < ceiling:
            into, state = start, t.label_state[t.token_label[token]]
            while into < kept and not (
                t.label_state[t.token_label[into]] == state and t.token_offset[into] == t.token_offset[token]
            ):
                into += 1
            if into < start + MAX_TOKENS and (into == kept or t.token_cost[token] < t.token_cost[into]):
                label, offset, cost = t.token_label[token], t.token_offset[token], t.token_cost[token]
                _add_token(
                    t,
                    into,
                    label,
                    offset,
                    cost,
                    t.token_fix[token],
                    t.token_before[token],
                    t.token_strays[token],
                )
                kept = max(kept, into + 1)
    return kept


@leaf
def _follow(
    roads: Roads,
    moves: Moves,
    effort: Effort,
    t: Trellis,
    found: Nearby,
    lon: F64,
    lat: F64,
    begin: int,
    beam: float,
) -> int:
    """Match from fix `begin` for as long as the match holds. Returns its last token, or -1."""
    start = end = labels = 0
    unstarted, last = 0.0, -1  # the cost of ignoring every fix so far
    for fix in range(begin, len(lon)):
        stride = 0.0
        if last >= 0:
            stride = metres_between(
                lon[fix], lat[fix], lon[last], lat[last], metres_per_degree_east(lat[fix])
            )
            if stride < SPACING_M and fix < len(lon) - 1:
                continue
        count = find_nearby(roads, lon[fix], lat[fix], RADIUS_M, RADIUS_M, False, found)
        if not count:
            continue
        if end + 8 * MAX_TOKENS > len(t.token_cost) or labels + 8 * MAX_TOKENS > len(t.keys):
            break
        for place in range(count):
            t.arc_place[found.arc[place]] = place
        tokens, labels, best = _advance(
            roads, moves, effort, t, found, count, lon[fix], lat[fix], fix, stride, start, end, labels, beam
        )
        unstarted += _rate(stride) * stride
        if fix - begin <= MAX_STRAYS or last < 0:
            for place in range(count):
                cost = unstarted + _surprise(found.distance[place])
                if cost < best + beam and labels < len(t.keys):
                    tokens = _add_token(t, tokens, labels, found.offset[place], cost, fix, -1, 0)
                    labels = _add_label(t, labels, found.arc[place], -1, -1, np.inf)
                    best = min(best, cost)
        unstarted += STRAY
        tokens = _prune(t, end, tokens, best + beam)
        if tokens == end:
            break
        start, end, last = end, tokens, fix
    cheapest = -1
    for token in range(start, end):
        if cheapest < 0 or t.token_cost[token] < t.token_cost[cheapest]:
            cheapest = token
    return cheapest


@kernel
def match(
    roads: Roads, moves: Moves, effort: Effort, t: Trellis, lon: F64, lat: F64, beam: float
) -> tuple[U32, I64, I64, F64]:
    """The unbroken match that spans most fixes.

    Returns its arcs and, for each fix that it rests on, the fix, its step in the arcs and its offset.
    """
    found = new_nearby()
    arcs, fixes, steps, offsets = (
        np.empty(0, np.uint32),
        np.empty(0, np.int64),
        np.empty(0, np.int64),
        np.empty(0),
    )
    begin, span = 0, -1
    while len(lon) - begin > span + 1:
        last = _follow(roads, moves, effort, t, found, lon, lat, begin, beam)
        if last < 0:
            break
        used, length, first = 0, 0, last
        token, label = last, int64(t.token_label[last])
        while token >= 0:
            used, first, token = used + 1, token, int64(t.token_before[token])
        while label >= 0:
            length, label = length + 1, int64(t.label_before[label])
        begin = t.token_fix[last] + 1
        if t.token_fix[last] - t.token_fix[first] > span:
            span = t.token_fix[last] - t.token_fix[first]
            arcs, offsets = np.empty(length, np.uint32), np.empty(used)
            fixes, steps = np.empty(used, np.int64), np.empty(used, np.int64)
            token, label = last, int64(t.token_label[last])
            for step in range(length - 1, -1, -1):
                arcs[step] = moves.state_arc[t.label_state[label]]
                while token >= 0 and t.token_label[token] == label:
                    used -= 1
                    fixes[used], steps[used], offsets[used] = t.token_fix[token], step, t.token_offset[token]
                    token = int64(t.token_before[token])
                label = int64(t.label_before[label])
    return arcs, fixes, steps, offsets
