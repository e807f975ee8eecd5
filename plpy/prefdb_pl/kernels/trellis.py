"""The matcher's working memory. A label is a state entered; a token is a place on its arc, after some fix."""

from typing import NamedTuple

import numpy as np
from numba import int64

from prefdb_pl.kernels.jit import F64, I32, I64, U32, Out, leaf, step
from prefdb_pl.kernels.roads import Moves

MAX_TOKENS = 128  # for one fix
_NEEDED = -2


class Trellis(NamedTuple):
    label_state: Out[U32]
    label_before: Out[I32]  # the label driven from, or -1
    label_token: Out[I32]  # during a search, the token that it set out from
    label_cost: Out[F64]  # at the start of its arc
    state_label: Out[I32]  # by state, its latest label; checked before use, so never cleared
    arc_place: Out[I32]  # by arc, its place in the list of nearby arcs; likewise
    token_label: Out[I32]
    token_offset: Out[F64]
    token_cost: Out[F64]
    token_fix: Out[I32]  # the last fix that it explains
    token_before: Out[I32]
    token_strays: Out[I32]  # how many fixes it has ignored since
    keys: Out[F64]
    queue: Out[U32]


def new_trellis(states: int, arcs: int, size: int = 1 << 21) -> Trellis:
    """Memory is only claimed as far as a trip uses it."""
    sizes = {"state_label": states, "arc_place": arcs}
    dtypes = dict.fromkeys(["label_cost", "token_offset", "token_cost", "keys"], "f8")
    dtypes |= {"label_state": "u4", "queue": "u4"}
    return Trellis(*(np.zeros(sizes.get(name, size), dtypes.get(name, "i4")) for name in Trellis._fields))


@leaf
def add_token(
    t: Trellis, token: int, label: int, offset: float, cost: float, fix: int, before: int, strays: int
) -> int:
    t.token_label[token], t.token_offset[token], t.token_cost[token] = label, offset, cost
    t.token_fix[token], t.token_before[token], t.token_strays[token] = fix, before, strays
    return token + 1


@leaf
def add_label(t: Trellis, label: int, state: int, before: int, token: int, cost: float) -> int:
    t.label_state[label], t.label_before[label], t.label_token[label] = state, before, token
    t.label_cost[label], t.state_label[state] = cost, label
    return label + 1


@leaf
def prune_tokens(t: Trellis, start: int, end: int, ceiling: float) -> int:
    """Keep the tokens under the ceiling, and of those at one place the cheapest. Returns their end."""
    kept = start
    for token in range(start, end):
        label, offset, cost = t.token_label[token], t.token_offset[token], t.token_cost[token]
        if cost >= ceiling:
            continue
        into, state = start, t.label_state[label]
        while into < kept and (t.token_offset[into] != offset or t.label_state[t.token_label[into]] != state):
            into += 1
        if into == start + MAX_TOKENS:
            into = start + int(t.token_cost[start:kept].argmax())
        if into == kept or cost < t.token_cost[into]:
            fix, before, strays = t.token_fix[token], t.token_before[token], t.token_strays[token]
            kept = max(kept, add_token(t, into, label, offset, cost, fix, before, strays))
    return kept


@leaf
def prune_labels(t: Trellis, start: int, end: int, first: int, labels: int) -> int:
    """Of the labels from `first` on, keep those that lead to the tokens `start` to `end`. Returns their end."""
    moved_to = t.label_token
    for token in range(start, end):
        label = t.token_label[token]
        while label >= first and moved_to[label] != _NEEDED:
            moved_to[label] = _NEEDED
            label = t.label_before[label]
    kept = first
    for label in range(first, labels):
        if moved_to[label] == _NEEDED:
            before = t.label_before[label]
            t.label_state[kept] = t.label_state[label]
            t.label_before[kept] = moved_to[before] if before >= first else before
            moved_to[label] = kept
            kept += 1
    for token in range(start, end):
        if t.token_label[token] >= first:
            t.token_label[token] = moved_to[t.token_label[token]]
    return kept


@step
def trace_back(moves: Moves, t: Trellis, last: int) -> tuple[U32, I64, I64, F64]:
    """The arcs that lead to a token and, for each fix that they rest on, the fix, its step and its offset."""
    used = length = 0
    token, label = last, int64(t.token_label[last]) if last >= 0 else -1
    while token >= 0:
        used, token = used + 1, int64(t.token_before[token])
    while label >= 0:
        length, label = length + 1, int64(t.label_before[label])
    arcs, offsets = np.empty(length, np.uint32), np.empty(used)
    fixes, steps = np.empty(used, np.int64), np.empty(used, np.int64)
    token, label = last, int64(t.token_label[last])
    for place in range(length - 1, -1, -1):
        arcs[place] = moves.state_arc[t.label_state[label]]
        while token >= 0 and t.token_label[token] == label:
            used -= 1
            fixes[used], steps[used], offsets[used] = t.token_fix[token], place, t.token_offset[token]
            token = int64(t.token_before[token])
        label = int64(t.label_before[label])
    return arcs, fixes, steps, offsets
