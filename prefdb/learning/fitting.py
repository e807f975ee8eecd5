"""From trips to a fitted model, keeping each further part only if it helps on validation trips."""

from dataclasses import dataclass, field, replace

import numpy as np

from prefdb import progress
from prefdb.learning import classifier, clustering, roads
from prefdb.learning.classifier import Classifier
from prefdb.learning.clustering import Clusters
from prefdb.learning.pathfinder import Pathfinder
from prefdb.learning.roads import Multipliers
from prefdb.learning.settings import Settings
from prefdb.learning.trips import Array

# Where learning starts, in seconds: the fastest route, with a little distaste for turning.
USUAL_WEIGHTS = {"duration": 1.0, "distance": 0.01, "left_turn": 5.0, "right_turn": 3.0, "u_turn": 30.0}
OTHER_SHARE, OTHER_MAX_S = 0.03, 2.0  # any other feature: this share of a typical cost, at most this a unit
CLUSTER_COUNTS = (4, 8, 16, 24)
MIN_TRIPS_TO_VALIDATE, MAX_VALIDATION_TRIPS = 12, 3000
MAX_SELECTION_TRIPS = 12_000
MAX_CLASSIFIER_TRIPS = 40_000
MAX_HABIT_TRIPS = 100_000
FINISHING_ROUNDS = 3  # of Algorithm 2 on all trips, from the clusters found on some


@dataclass(frozen=True)
class Fit:
    weights: Array  # a row for the fleet, then one for each cluster
    multipliers: Multipliers
    classifier: Classifier | None = None
    assignment: Array | None = None  # of each trip, from 1
    history: list[dict[str, float]] = field(default_factory=list)


@dataclass(frozen=True)
class Recipe:
    """Which parts a model has."""

    fleet: str = "roads"  # fastest, preference or roads
    clusters: int = 0
    roads_beneath_clusters: bool = False
    classifier: bool = True


class Fitter:
    def __init__(self, finder: Pathfinder, settings: Settings) -> None:
        self.finder, self.settings = finder, settings
        self.rng = np.random.default_rng(settings.seed)
        self.all = np.arange(len(finder.trips))
        self.importance = finder.trips.weights(settings.half_life)
        self.plain = Multipliers.none(finder)
        self.validation: dict[str, float] = {}
        fallback = np.minimum(OTHER_MAX_S, OTHER_SHARE * finder.mean[0] / np.maximum(finder.mean, 1e-9))
        self.usual = np.array(
            [USUAL_WEIGHTS.get(name, other) for name, other in zip(finder.features, fallback, strict=True)]
        )

    def fit(self) -> tuple[Fit, Recipe]:
        settings = self.settings
        recipe, trial = (Recipe("roads" if settings.road_rounds else "preference", settings.clusters or 0), None)
        if not settings.safeguards:
            recipe = replace(recipe, roads_beneath_clusters=settings.road_rounds > 0)
        elif len(self.all) >= MIN_TRIPS_TO_VALIDATE:
            recipe, trial = self._select()
        progress.say(f"Learning from all {len(self.all):,} trips")
        if not recipe.clusters:
            return self.fleet(self.all, recipe.fleet), recipe
        fit = self.estimate(self.all, recipe.clusters, (trial or self.fleet(self.all, "preference")).weights[0], trial)
        if trial and not recipe.roads_beneath_clusters:
            fleet = self.fleet(self.all, recipe.fleet)
            fit = replace(fit, weights=np.vstack([fleet.weights, fit.weights[1:]]), multipliers=fleet.multipliers)
        if recipe.classifier:
            fit = self.classify(self.all, fit)
        return (self.roads_beneath(self.all, fit) if recipe.roads_beneath_clusters else fit), recipe

    def fleet(self, trips: Array, kind: str) -> Fit:
        if kind == "fastest":
            return Fit(np.eye(1, len(self.usual)), self.plain)
        if kind == "preference":
            alone = clustering.estimate(
                self.finder,
                self._some(trips, MAX_SELECTION_TRIPS),
                1,
                self.usual,
                self._plain(),
                self._brief(),
                self.rng,
            )
            return Fit(alone.weights, self.plain, history=alone.history)
        return self.roads_beneath(trips, Fit(self.usual[None], self.plain))

    def clusters(self, trips: Array, count: int, fleet: Array, start: Fit | None = None) -> Fit:
        """Algorithm 2 and the classifier, with no multipliers beneath them yet."""
        return self.classify(trips, self.estimate(trips, count, fleet, start))

    def estimate(self, trips: Array, count: int, fleet: Array, start: Fit | None = None) -> Fit:
        """Many trips only finish what a sample of them has begun."""
        settings, earlier, history = self.settings, None, []
        if not start and settings.objective == "robust" and len(trips) > 2 * MAX_SELECTION_TRIPS:
            start = self.clusters(self._some(trips, MAX_SELECTION_TRIPS), count, fleet)
        if start:
            earlier, history = (
                Clusters(start.weights[1:], (self.choose(start, trips, trips) - 1) % count),
                start.history,
            )
            steps = min(FINISHING_ROUNDS * settings.pathfinding_interval, settings.iterations)
            # Gently, as the new run has no alternatives yet to hold it in place.
            rate = 0.1 * settings.learning_rate * settings.decay ** ((settings.iterations - steps) / 100)
            settings = replace(settings, iterations=steps, learning_rate=rate)
        found = clustering.estimate(
            self.finder, trips, count, self._tempered(fleet), self._plain(), settings, self.rng, earlier
        )
        done = history[-1]["step"] if history else 0
        history = history + [row | {"step": done + row["step"]} for row in found.history]
        return Fit(np.vstack([fleet, found.weights]), self.plain, None, found.assignment + 1, history)

    def classify(self, trips: Array, fit: Fit) -> Fit:
        trips, finder = self._some(trips, MAX_CLASSIFIER_TRIPS), self.finder
        regret, distance = finder.compare_each(trips, fit.weights, fit.multipliers.of_moves(finder), self.rng)
        losses = {"jaccard": distance, "plain": regret, "squared": regret**2}[self.settings.classifier_loss]
        inputs = (finder.graph["context"][trips], finder.trips.driver[trips], len(finder.trips.drivers))
        return replace(fit, classifier=classifier.fit(*inputs, losses, self.importance[trips], self.settings, self.rng))

    def roads_beneath(self, trips: Array, fit: Fit, rounds: int | None = None) -> Fit:
        """Each trip counts under the preference that its context would get, not the one that suits it best."""
        rounds, trips = rounds or self.settings.road_rounds, self._public(trips, fit)
        weights, multipliers, history = roads.learn(
            self.finder,
            trips,
            self.choose(fit, trips, trips),
            fit.weights,
            fit.multipliers,
            self.importance,
            rounds,
            self.rng,
        )
        if len(weights) > 1:  # few trips were routed under the fleet's preference
            fleet = (trips, np.zeros(len(trips), int), weights[:1], multipliers, self.importance, 1 + rounds // 6)
            weights[0] = roads.learn(self.finder, *fleet, self.rng, fixed_roads=True)[0]
        return replace(fit, weights=weights, multipliers=multipliers, history=fit.history or history)

    def choose(self, fit: Fit, trips: Array, trained_on: Array) -> Array:
        if not fit.classifier:
            return np.zeros(len(trips), int)
        drivers = self.finder.trips.driver
        return fit.classifier.choose(self.finder.graph["context"][trips], drivers[trips], drivers[trained_on])

    def _select(self) -> tuple[Recipe, Fit | None]:
        shuffled = self.rng.permutation(self.all)
        held = min(len(shuffled) // 4, MAX_VALIDATION_TRIPS)
        validation, training = np.sort(shuffled[:held]), np.sort(shuffled[held:][:MAX_SELECTION_TRIPS])
        settings, weight = self.settings, self.importance[validation]

        def score(name: str, fit: Fit) -> Array:
            chosen, multiplier = self.choose(fit, validation, training), fit.multipliers.of_moves(self.finder)
            distance = self.finder.compare(
                validation, chosen, fit.weights, multiplier, np.random.default_rng(0)
            ).distance
            self.validation[name] = float(np.average(distance, weights=weight))
            progress.say(f"  {name}: {self.validation[name]:.3f}")
            return distance * weight

        progress.say(f"Trying models; Jaccard distance on {held:,} validation trips")
        kinds = ["roads", "preference", "fastest"][0 if settings.road_rounds else 1 :]
        fleets = {kind: self.fleet(training, kind) for kind in kinds}
        scores = {kind: score(kind, fit) for kind, fit in fleets.items()}
        kind = kinds[0]
        for simpler in kinds[1:]:
            kind = simpler if _beats(scores[simpler], scores[kind], 1) else kind
        recipe, best, trial = Recipe(kind), scores[kind], None

        forced = settings.clusters or 0
        nameless = (self.finder.trips.driver < 0).all()  # the classifier only serves known drivers
        last = scores["preference"]
        for count in (
            [forced]
            if forced
            else []
            if nameless
            else [count for count in CLUSTER_COUNTS if 2 * count <= len(training)]
        ):
            fit = self.clusters(training, count, fleets["preference"].weights[0])
            distance = score(f"{count} clusters", fit)
            if not (forced or _beats(distance, last, 2)):
                break
            trial, last = fit, distance
        if trial:
            count = len(trial.weights) - 1
            plain, beneath = last, False
            if settings.road_rounds:
                with_roads = score(f"{count} clusters and roads", self.roads_beneath(training, trial))
                beneath = not _beats(plain, with_roads, 1)
                last = with_roads if beneath else plain
            if _beats(last, best, 0 if forced else 1.5):
                shared = "fastest" if _beats(scores["fastest"], scores["preference"], 0) else "preference"
                return Recipe(shared, count, beneath), trial
            if forced:
                return Recipe(kind, count, classifier=False), trial
        return recipe, None

    def _public(self, trips: Array, fit: Fit) -> Array:
        """Without the trips that follow one driver's own habit."""
        if not self.settings.habits or len(np.unique(self.finder.trips.driver[trips])) < 2:
            return trips
        latest = trips[-MAX_HABIT_TRIPS:]
        private = latest[self.finder.private(latest, self.usual, self._plain())]
        return np.setdiff1d(trips, private) if len(private) < len(trips) else trips

    def _tempered(self, fleet: Array) -> Array:
        """One preference fitted to drivers who disagree runs to extremes, which clusters must not inherit."""
        scaled = fleet * (self.usual @ self.finder.mean) / (fleet @ self.finder.mean)
        return scaled.clip(self.usual / 2, self.usual * 2)

    def _plain(self) -> Array:
        return self.plain.of_moves(self.finder)

    def _brief(self) -> Settings:
        """One preference settles sooner than many."""
        settings = self.settings
        return replace(settings, iterations=-(-settings.iterations // 2)) if settings.safeguards else settings

    def _some(self, trips: Array, count: int) -> Array:
        return trips if len(trips) <= count else np.sort(self.rng.choice(trips, count, replace=False))


def _beats(one: Array, other: Array, standard_errors: float) -> bool:
    """Whether distances are lower than others for the same trips, by more than noise."""
    gain = other - one
    return bool(gain.mean() > max(standard_errors * gain.std() / np.sqrt(len(gain)), 0.001))
