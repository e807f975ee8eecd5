"""personal_isochrone. pgRouting costs the driver's own route to every road, and the clock runs along those."""

from typing import Any

import numpy as np

from prefdb_pl import db, planning
from prefdb_pl.cch import Array
from prefdb_pl.kernels.pricing import LENGTH_FLOOR_M
from prefdb_pl.kernels.roads import METRES_PER_DEGREE
from prefdb_pl.kernels.routes import INVALID_INPUT, ORIGIN_OFF_NETWORK, places_near
from prefdb_pl.kernels.routing import Places, Router
from prefdb_pl.network import Network, ranges, seconds_at
from prefdb_pl.preferences import costs_of
from prefdb_pl.routing import Question

MAX_SECONDS = 86_400
# pgRouting gets only the roads within this multiple of the time, plus these seconds, by the quickest way.
SEARCH_FACTOR, SEARCH_EXTRA_S = 1.3, 60.0
FINEST_M, CELLS_ACROSS = 25.0, 150  # the outline's resolution
BRIDGED_M = 250.0  # a narrower gap between roads counts as reached

# The edges travel as the points of a line, as in db.triples; its first point is a spare. pgr_drivingDistance would
# give the tree itself, but in pgRouting 4 its time grows with the square of the nodes.
_COSTS = """
    pgr_dijkstraCost(format(
        'SELECT path[1] AS id, ST_X(geom)::int8 AS source, ST_Y(geom)::int8 AS target, ST_Z(geom) AS cost
         FROM (SELECT (point).* FROM (SELECT ST_DumpPoints(%L::geometry) AS point OFFSET 1) dumped) edges',
        ST_GeomFromWKB($1::bytea)), $2::int8, ARRAY(SELECT generate_series(0, $2 - 1)))"""
_OUTLINE = """
    SELECT ST_AsEWKB(ST_SetSRID(ST_Scale(ST_Buffer(hull, $3::float8, 2), 1 / $4::float8, 1 / $5::float8), 4326))
    FROM ST_ConcaveHull(ST_Force2D(ST_Points(ST_RemovePoint(ST_GeomFromWKB($1::bytea), 0))), $2::float8) hull"""


def isochrone(given: dict[str, Any], limit: float | None) -> bytes | None:
    """EWKB. The question's destination is its origin."""
    question = Question(given)
    requests, net = question.requests, question.requests.model.net
    if limit is None or not 0 <= limit <= MAX_SECONDS:
        requests.problems.setdefault(0, f"seconds must be from 0 to {MAX_SECONDS:,}")
    if requests.problems or limit is None:
        question.warn(INVALID_INPUT)
        return None
    [(_, preference, factors)] = planning.groups(requests, question.avoid)
    costs, interval = costs_of(preference), int(requests.interval[0])
    starts = _starts(costs.router(0), requests.ends[0, 0], requests.ends[0, 1], interval)
    if not len(starts.state):
        question.warn(ORIGIN_OFF_NETWORK)
        return None

    moves, pricing = net.moves, costs.pricing
    cost, penalty = costs.true_costs(interval, factors)
    seconds = np.where(np.isinf(penalty), np.inf, seconds_at(requests.model.speeds, interval))
    behind = starts.offset / np.maximum(net.roads.length[starts.state], LENGTH_FLOOR_M)

    # The origin is one more node, with an edge for each move off an arc that it lies on.
    origin, first = len(moves.state_arc), net.moves_from(starts.state)
    start = np.repeat(np.arange(len(behind)), np.diff(moves.first_move)[starts.state])
    is_open = np.isfinite(cost[first])
    first, start = first[is_open], start[is_open]
    arc = starts.state[start]
    along = pricing.along[arc] + pricing.per_second * seconds_at(pricing.speeds, interval, arc)
    first_cost = starts.cost[start] + cost[first] - penalty[arc] * pricing.multiplier[first] * along * behind[start]
    first_seconds = seconds[arc] * (1 - behind[start]).clip(0)

    near = _moves_within(net, seconds, moves.head[first], first_seconds, SEARCH_FACTOR * limit + SEARCH_EXTRA_S)
    states, entered = _arrivals(
        np.append(np.full(len(first), origin), moves.tail[near]),
        moves.head[np.append(first, near)],
        np.append(first_cost.clip(0), cost[near]),
        np.append(first_seconds, seconds[net.move_arc[near]]),
    )
    in_time = entered <= limit
    arcs = np.append(starts.state, moves.state_arc[states[in_time]])
    since = np.append(behind, np.zeros(in_time.sum()))
    left = limit - np.append(np.zeros(len(behind)), entered[in_time])
    return _outline(net, arcs, since, np.minimum(since + left / np.maximum(seconds[arcs], 1e-9), 1))


def _starts(router: Router, lon: float, lat: float, interval: int) -> Places:
    """As for a route, the nearest road gives way to one that leads somewhere."""
    nearest, connected = (places_near(router, lon, lat, flag, True, interval)[0] for flag in (False, True))
    return connected if len(connected.state) else nearest


def _moves_within(net: Network, seconds: Array, states: Array, times: Array, limit: float) -> Array:
    """The open moves that can be made within `limit` of entering `states` at `times`."""
    moves, best = net.moves, np.full(len(net.moves.state_arc), np.inf)
    while len(states):
        db.allow_cancel()
        sooner = (times < best[states]) & (times <= limit)
        np.minimum.at(best, states[sooner], times[sooner])
        leaving = net.moves_from(np.unique(states[sooner]))
        states, times = moves.head[leaving], best[moves.tail[leaving]] + seconds[net.move_arc[leaving]]
    leaving = net.moves_from(np.flatnonzero(best + seconds[moves.state_arc] <= limit))
    return leaving[np.isfinite(best[moves.head[leaving]])]


def _arrivals(tail: Array, head: Array, cost: Array, seconds: Array) -> tuple[Array, Array]:
    """The nodes that the origin, the highest node, leads to, and the seconds along the cheapest way to each."""
    if not len(tail):
        return head, seconds
    states, (tail, head) = np.unique([tail, head], return_inverse=True)
    origin = len(states) - 1
    cost = cost + 1e-9 * (cost.max() or 1)  # so that no loop is free
    edges = db.triples(np.column_stack([tail, head, cost]))
    found = db.records(_COSTS, {"node": ("int8", "end_vid"), "cost": ("float8", "agg_cost")}, edges, origin)
    nodes, least = found["node"], np.full(len(states), np.inf)
    least[nodes], least[origin] = found["cost"], 0
    order = np.lexsort((least[tail] + cost, head))
    tree = order[np.searchsorted(head[order], nodes)]  # the cheapest edge into each node
    parent, elapsed = np.full(len(states), origin), np.zeros(len(states))
    parent[nodes], elapsed[nodes] = tail[tree], seconds[tree]
    while (parent[nodes] != origin).any():  # each pass doubles how far back a node has summed
        elapsed[nodes] += elapsed[parent[nodes]]
        parent[nodes] = parent[parent[nodes]]
    return states[nodes], elapsed[nodes]


def _outline(net: Network, arcs: Array, since: Array, until: Array) -> bytes:
    """A polygon around stretches of arcs, each between two shares of its length."""
    roads = net.roads
    corners, owner = ranges(roads.first_point[arcs], roads.first_point[arcs + 1])
    scale = METRES_PER_DEGREE * np.array([max(np.cos(np.radians(roads.point[corners[0], 1])), 0.01), 1])
    flat, length = roads.point[corners] * scale, np.maximum(roads.length[arcs], LENGTH_FLOOR_M)
    # All arcs on one axis, on which arc i runs from 2i to 2i + 1.
    axis = 2 * owner + roads.offset[corners] / length[owner]

    def at(places: Array) -> Array:
        return np.column_stack([np.interp(places, axis, side) for side in flat.T])

    across = max(float(np.ptp(at(2 * np.arange(len(arcs)) + until), axis=0).max()), 1.0)
    cell = max(FINEST_M, across / CELLS_ACROSS)
    gaps = 1 + ((until - since).clip(0) * length // cell).astype(np.int64)
    step, owner = ranges(0 * gaps, gaps + 1)
    points = at(2 * owner + since[owner] + (until - since)[owner] * step / gaps[owner])
    kept = np.unique(points // cell @ [1, 2.0**26], return_index=True)[1]
    line = db.triples(np.pad(points[np.append(kept, 0)], ((0, 0), (0, 1))))
    concavity = min(1.0, 2 * max(BRIDGED_M, 3 * cell) / across)
    return db.value(_OUTLINE, line, concavity, 1.5 * cell, *scale.tolist())
