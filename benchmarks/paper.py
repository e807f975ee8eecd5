"""The experiments of the paper's sections 5.3 to 5.7, on Porto. Writes docs/paper.md and its plots."""

from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np

from benchmarks import paper_figures as paper
from benchmarks.harness import command, import_porto, run_parts
from benchmarks.pages import DOCS, table, write
from prefdb.learning import clustering, evaluation, scoring, simulation, training, tuning
from prefdb.learning.fitting import Fit, Fitter
from prefdb.learning.pathfinder import Pathfinder
from prefdb.learning.settings import PAPER, Settings

PAGE = "paper.md"
SIMULATED_TRIPS = 15_000
TRIP_COUNTS, REPEATS = (2, 5, 10, 20, 40, 80), 5


def save(name):
    plt.tight_layout()
    plt.savefig(DOCS / f"{name}.png", dpi=80)
    plt.close()


def plot_history(axes, histories):
    for plot, (measure, name) in zip(
        axes, {"loss": "loss", "jaccard_distance": "Jaccard distance"}.items(), strict=True
    ):
        for label, history in histories.items():
            plot.plot([row["step"] for row in history], [row[measure] for row in history], ".-", label=label)
        plot.set(xlabel="optimization step", ylabel=name, ylim=(0, None))
        plot.legend()


def grids(db):
    """5.3 and 5.7."""
    found = command(db, "tune", "--max-trips", 2500).result
    losses = {(row["optimizer"], row["learning_rate"], row["clusters"]): row["loss"] for row in found["clustering"]}
    rows = [
        [optimizer, "0.95^(i/100)" if rate == 1 else f"{rate:g}"]
        + [
            f"{1000 * losses[optimizer, rate, count]:.0f} ({theirs})"
            for count, theirs in zip(tuning.CLUSTERS, row, strict=True)
        ]
        for (optimizer, rate), row in paper.TABLE_5.items()
    ]
    write(PAGE, "table 5", table(["Optimizer", "Rate", *map(str, tuning.CLUSTERS)], rows))

    chance, *tried = found["classifier"]
    losses = {
        (row["dropout"], row["classifier_rate"], row["classifier_loss"], row["hidden"]): row["loss"] for row in tried
    }
    columns = [(loss, neurons) for loss in tuning.LOSSES for neurons in tuning.NEURONS]
    rows = [
        [f"{dropout:.0%}", f"{rate:g}"]
        + [
            f"{1000 * losses[dropout, rate, *column]:.0f} ({theirs:.0f})"
            for column, theirs in zip(columns, row, strict=True)
        ]
        for (dropout, rate), row in paper.TABLE_7.items()
    ]
    header = ["Dropout", "Rate", *(f"{loss} {neurons}" for loss, neurons in columns)]
    note = f"\n\nA random choice has a loss of {1000 * chance['loss']:.0f} ({paper.RANDOM_CHOICE:.0f})."
    write(PAGE, "table 7", table(header, rows) + note)


def number_of_trips(db):
    """5.4: one preference learned from the real trips, then again from ever more trips simulated with it."""
    settings = Settings(iterations=2000)
    with training.begin(db, False) as run, run.draft(run.trips, settings) as (_, finder):
        fitter = Fitter(finder, settings)
        baseline = fitter.fleet(fitter.all, "preference").weights
    simulation.simulate(
        db, REPEATS * max(TRIP_COUNTS), [dict(zip(finder.features, baseline[0].tolist(), strict=True))], drivers=0
    )
    # From the paper's common start, with no prior to lean on.
    settings = replace(settings, initialisation="common", shrinkage=0, pathfinding_interval=100)
    with training.begin(db, True) as run, run.draft(run.trips, settings) as (_, finder):
        fitter = Fitter(finder, settings)
        plain, zeros = fitter.plain.of_moves(finder), 0 * fitter.all
        driven = finder.compare(fitter.all, zeros, baseline, plain, fitter.rng).driven

        def cosine(trips):
            learned = clustering.estimate(finder, trips, 1, fitter.usual, plain, settings, fitter.rng).weights
            return scoring.cosine_distances(finder.features, finder.mean, learned[zeros], baseline, zeros, driven)[0]

        found = np.array([[cosine(part[:count]) for part in np.split(fitter.all, REPEATS)] for count in TRIP_COUNTS])
    plt.figure(figsize=(6, 3.2))
    plt.loglog(TRIP_COUNTS, found, ".", color="0.7")
    plt.loglog(TRIP_COUNTS, np.median(found, axis=1), "o-")
    plt.axvline(40, color="0.5", linestyle=":", label="what the paper needs")
    plt.minorticks_off()
    plt.gca().set(xlabel="trips", ylabel="cosine distance", xticks=TRIP_COUNTS, xticklabels=TRIP_COUNTS)
    plt.legend()
    save("paper-trips")
    write(
        PAGE,
        "trips",
        table(["Trips", *map(str, TRIP_COUNTS)], [["Median cosine distance", *np.median(found, axis=1).tolist()]]),
    )


def recovery(db):
    """5.5: Table 10's preferences, dealt out at random to trips with no driver."""
    with db.connect() as conn:
        mean = dict(conn.execute("SELECT name, mean FROM feature").fetchall())
    simulation.simulate(db, SIMULATED_TRIPS, paper.table_10(mean), drivers=0)
    rows, histories = [["The paper's own figures", *paper.RECOVERY.values(), ""]], {}
    with training.begin(db, True) as run:
        earlier, later = evaluation.split(run.trips)
        fits = {}
        with run.draft(earlier, Settings()) as (model, finder):
            for name, settings in (("the paper's settings", PAPER), ("prefdb's", Settings())):
                fitter = Fitter(finder, settings)
                found = clustering.estimate(
                    finder, fitter.all, 16, fitter.usual, fitter.plain.of_moves(finder), settings, fitter.rng
                )
                fits[f"Learned with {name}"], histories[name] = found.weights, found.history
            unseen = Pathfinder(run.conn, run.workers, model, later)
            fits["The true preferences"] = evaluation.true_preferences(run.conn, unseen)[0]
            for name, weights in fits.items():
                scores = evaluation.hindsight(run, unseen, Fit(np.vstack([fitter.usual, weights]), fitter.plain))
                rows.append([name, *(abs(score) for score in scores.values())])
    plot_history(plt.subplots(1, 2, figsize=(9, 3.2))[1], histories)
    save("paper-recovery")
    write(PAGE, "recovery", table(["", "Jaccard distance", "Cosine distance", "Cosine distance, trip by trip"], rows))


def real_trips(db):
    """5.6: as in the paper, on the training trips, each under the cluster that it was assigned."""
    with training.begin(db, False) as run, run.draft(run.trips, PAPER) as (_, finder):
        fitter = Fitter(finder, PAPER)
        plain, trips = fitter.plain.of_moves(finder), fitter.all
        found = clustering.estimate(finder, trips, 16, fitter.usual, plain, PAPER, fitter.rng)
        distances = {"inferred": finder.compare(trips, found.assignment, found.weights, plain, fitter.rng).distance}
        for name, feature in (("fastest", "duration"), ("shortest", "distance")):
            alone = 1.0 * (np.array([finder.features]) == feature)
            distances[name] = finder.compare(trips, 0 * trips, alone, plain, fitter.rng).distance
    _, axes = plt.subplots(1, 3, figsize=(12, 3.2))
    plot_history(axes[:2], {"the paper's settings": found.history})
    for name, distance in distances.items():
        axes[2].ecdf(distance, label=name)
    axes[2].set(xlabel="Jaccard distance", ylabel="share of trips below it")
    axes[2].legend()
    save("paper-real")
    rows = [[name.title(), distance.mean(), paper.TABLE_6[name]] for name, distance in distances.items()]
    write(PAGE, "table 6", table(["Preference", "Porto", "The paper"], rows))


def on_porto(experiment):
    def run(db):
        import_porto(db)
        experiment(db)

    return run


if __name__ == "__main__":
    parts = {"grids": grids, "trips": number_of_trips, "recovery": recovery, "real": real_trips}
    run_parts(__doc__, {name: on_porto(part) for name, part in parts.items()})
