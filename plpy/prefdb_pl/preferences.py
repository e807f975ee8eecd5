"""A preference made ready to route with: its costs, and customized bounds on them."""

import functools
from typing import NamedTuple

import numpy as np

from prefdb_pl import cache, db, model
from prefdb_pl.cch import Array
from prefdb_pl.kernels.guided import Guided
from prefdb_pl.kernels.jit import frozen
from prefdb_pl.kernels.pricing import INTERVALS, Pricing, Speeds, lower_bounds, move_costs
from prefdb_pl.kernels.routing import Router
from prefdb_pl.model import Model
from prefdb_pl.network import Network
from prefdb_pl.packing import Arrays

SHORTEST, FASTEST, OWN = -3, -2, -1  # beside the numbers of a model's preferences
NAMES = {SHORTEST: "shortest", FASTEST: "fastest", OWN: "weights", model.FLEET: "fleet"}
BAND = 12  # intervals that share one bound
SURCHARGE_S = 18_000.0  # more than any detour around a private road
TIE_BREAK = 1e-5
MAX_CACHED_BOUNDS = 320
Factors = list[tuple[Array, Array | float]]  # arcs, and what their costs are multiplied by


class Preference(NamedTuple):
    """One of a model's preferences, or SHORTEST, FASTEST or OWN, with some weights replaced."""

    model: Model
    choice: int
    overrides: tuple[tuple[str, float], ...] = ()

    @property
    def name(self) -> str:
        return NAMES[OWN] if self.overrides else NAMES.get(self.choice, str(self.choice))

    @property
    def weights(self) -> Array:
        names = self.model.net.feature_names
        if self.choice >= 0:
            weights = self.model.weights[self.choice].copy()
        else:
            weights = 1.0 * (np.array(names) == {SHORTEST: "distance", FASTEST: "duration", OWN: ""}[self.choice])
        for name, weight in self.overrides:
            weights[names.index(name)] = weight
        if self.overrides and not (weights[0] or weights[names.index("distance")]):
            # Many routes would cost the same, however far they wander. The quickest of them wins.
            weights[0] = TIE_BREAK * min(weights[weights > 0], default=1)
        return weights

    @property
    def basis(self) -> Model:
        """Where its speeds and multipliers come from."""
        return model.of_revision(self.model.net, None, None) if self.choice in (SHORTEST, FASTEST) else self.model


def price(net: Network, weights: Array, speeds: Speeds) -> Arrays:
    """The parts of a `Pricing` that follow from a preference's weights."""
    arc_features, turn_features = net.arrays["arc_features"], net.arrays["turn_features"]
    split, weights = arc_features.shape[1], weights.astype(np.float32)
    along = arc_features @ np.append(np.float32(0), weights[1:split])
    at_turn = (turn_features @ weights[split:])[net.move_turn]
    day = weights[0] * (np.bincount(speeds.profile, speeds.duration, len(speeds.pace)) @ speeds.pace)
    day += along.sum(dtype=float) + at_turn.mean(dtype=float) * len(along) if len(at_turn) else 0
    typical = max(day.mean(), 1e-9)
    return {
        "along": along,
        "at_turn": at_turn,
        "level": np.maximum(day / typical, 1e-3).astype(np.float32),
        "scalars": np.array([weights[0], SURCHARGE_S * typical / net.arrays["duration"].sum(dtype=float)]),
    }


def assemble(priced: Arrays, speeds: Speeds, arc_multiplier: Array, multiplier: Array) -> Pricing:
    per_second, surcharge = priced["scalars"].tolist()
    arrays = (priced["along"], priced["at_turn"], arc_multiplier, multiplier, priced["level"])
    return Pricing(speeds, per_second, *map(frozen, arrays), surcharge)  # type: ignore[call-arg, arg-type]


class Costs:
    """What a preference makes of the whole network. All connections share it through cache files."""

    def __init__(self, preference: Preference) -> None:
        self.net, basis, weights = preference.model.net, preference.basis, preference.weights
        self.key = model.key_of(basis.key, preference.choice, preference.overrides)
        # A caller's weights may differ in every row, and must not drive the model's own files out.
        self.topic, self.keep = ("own", 32) if preference.overrides else ("costs", MAX_CACHED_BOUNDS)
        priced = cache.arrays(self.topic, self.key, lambda: price(self.net, weights, basis.speeds), self.keep)
        factors = basis if preference.choice >= 0 else model.of_revision(self.net, None, None)
        self.pricing = assemble(priced, basis.speeds, factors.arrays["arc_multiplier"], factors.arrays["multiplier"])
        self.timed = bool(weights[0] and basis.arrays["timed"].any())
        self._routers: dict[int, Router] = {}

    def true_costs(self, interval: int, factors: Factors) -> tuple[Array, Array]:
        """The cost of each move, and the factor of each arc that went into it."""
        penalty = np.ones(len(self.net.arc_id), np.float32)
        cost = move_costs(self.pricing, self.net.moves, interval)
        if factors:
            for arcs, factor in factors:
                penalty[arcs] *= factor
            scale = penalty[self.net.move_arc]
            cost = np.where(np.isinf(scale), scale, cost * np.nan_to_num(scale, posinf=1))
        return cost, penalty

    def exact_router(self, interval: int, factors: Factors) -> Router:
        cost, penalty = self.true_costs(interval, factors)
        router = self.router(interval)
        metric, guided = self.net.cch.metric(cost), router.guided._replace(penalty=penalty)
        return router._replace(metric=metric, guided=guided, exact=True)

    def router(self, interval: int) -> Router:
        """For guided searches in any interval of that one's band."""
        band = interval // BAND * self.timed

        def customize() -> Arrays:
            cost = lower_bounds(self.pricing, net.moves, band * BAND, (band + 1) * BAND if self.timed else 1)
            weight = net.cch.customize(cost)
            return {"weight": weight} | net.cch.pruned(weight)

        net = self.net
        if band not in self._routers:
            bound = cache.arrays(self.topic, f"{self.key}-{band}", customize, self.keep)
            self._routers[band] = new_router(net, self.pricing, bound["weight"][:0], bound["weight"], bound)
        return self._routers[band]


def new_router(net: Network, pricing: Pricing, cost: Array, weight: Array, lean: Arrays | None = None) -> Router:
    """A router for guided searches, given a customized lower bound. They never read its `cost`."""
    metric, search = net.cch.metric(cost, weight, 0, lean), net.cch.search(weight.dtype)
    return Router(net.cch.hierarchy, net.roads, net.moves, pricing, metric, False, search, _workspace(net))


@functools.lru_cache(maxsize=1)
def _workspace(net: Network) -> Guided:
    states, room = len(net.moves.state_arc), 2 * len(net.moves.head) + 1024
    return Guided(
        potential=np.full(states, -1, np.float32),
        estimated=np.empty(states, np.uint32),
        cost=np.full(states, np.inf),
        reached_by=np.empty(states, np.uint32),
        reached=np.empty(states, np.uint32),
        finish=np.full(states, np.inf),
        keys=np.empty(room),
        queue=np.empty(room, np.uint32),
        penalty=np.ones(len(net.arc_id), np.float32),
    )


@functools.lru_cache(maxsize=24)
def costs_of(preference: Preference) -> Costs:
    return Costs(preference)


def prepare(served: Model) -> None:
    """Write the cache files of a model's preferences, so that no route has to wait for one."""
    for choice in (FASTEST, *range(len(served.weights))):
        costs = costs_of(Preference(served, choice))
        for interval in range(0, INTERVALS, BAND):
            db.allow_cancel()
            costs.router(interval)
