"""train, evaluate, tune and simulate."""

import functools
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

import click

from prefdb.commands.common import Result, command, open_database, show
from prefdb.learning.settings import PAPER, Settings

simulated_option = click.option(
    "--simulated", is_flag=True, help="Use the simulated trips, though there are real ones."
)
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**31 - 1), default=0, help="The same seed gives the same result."
)


def settings_options(function: Callable[..., Result]) -> Callable[..., Result]:
    """An option for each setting, passed on as one `settings` keyword."""

    @functools.wraps(function)
    def with_settings(paper: bool, **options: Any) -> Result:
        given = {setting.name: options.pop(setting.name) for setting in fields(Settings)}
        changed = {name: value for name, value in given.items() if value is not None}
        return function(settings=replace(PAPER if paper else Settings(), **changed), **options)

    for setting in reversed(fields(Settings)):
        name, about = setting.name.replace("_", "-"), setting.metadata
        text = about["help"] + ("" if setting.default is None else f"  [default: {setting.default}]")
        if setting.type is bool:
            click.option(f"--{name}/--no-{name}", default=None, help=text)(with_settings)
        else:
            number = click.IntRange if "int" in str(setting.type) else click.FloatRange
            kind = click.Choice(about["choices"]) if about["choices"] else number(*about["range"])
            click.option(f"--{name}", type=kind, help=text)(with_settings)
    return click.option("--paper", is_flag=True, help="Start from the paper's settings.")(with_settings)


@command("train")
@click.option("--update", is_flag=True, help="Move the published model on with new trips, which is quicker.")
@simulated_option
@settings_options
def train(settings: Settings, simulated: bool, update: bool) -> Result:
    """Learn from the matched trips, and publish the model."""
    db = open_database()
    from prefdb.learning import training

    return training.train(db, settings, simulated, update)


def _show_scorecard(result: Result) -> None:
    def with_reach(scores: Result) -> dict[str, str | None]:
        reach = {name: f" ±{(high - low) / 2:.3f}" for name, (low, high) in scores["ci95"].items()}
        return {
            name: mean if mean is None else f"{mean:.3f}{reach.get(name, '')}"
            for name, mean in scores.items()
            if name != "ci95"
        }

    labelled = {"hindsight": "hindsight (Jaccard distance with the cluster picked from the route: no prediction)"}
    shown = {
        "methods": {method: with_reach(scores) for method, scores in result["methods"].items()},
        "gains": with_reach(result["gains"]),
    }
    show({labelled.get(key, key): item for key, item in {**result, **shown}.items()})


@command("evaluate", show=_show_scorecard)
@simulated_option
@settings_options
def evaluate(settings: Settings, simulated: bool) -> Result:
    """Train on the earliest 80% of the trips and score the rest. The published model stays."""
    db = open_database()
    from prefdb.learning import evaluation

    return evaluation.evaluate(db, settings, simulated)


@command("tune")
@seed_option
@simulated_option
@click.option(
    "--iterations", type=click.IntRange(1), default=PAPER.iterations, show_default=True, help="Steps in each run."
)
@click.option("--clusters", type=click.IntRange(1, 64), multiple=True, help="Only this number of clusters. Repeatable.")
@click.option("--max-trips", type=click.IntRange(5), default=20_000, show_default=True, help="Use only the latest.")
def tune(seed: int, simulated: bool, iterations: int, clusters: tuple[int, ...], max_trips: int) -> Result:
    """Run the paper's grid searches on validation trips, and store them in the table experiment."""
    db = open_database()
    from prefdb.learning import tuning

    return tuning.tune(db, seed, iterations, clusters or tuning.CLUSTERS, max_trips, simulated)


@command("simulate")
@click.option("--trips", type=click.IntRange(1, 20_000_000), required=True, help="How many trips.")
@click.option("--preferences", type=click.IntRange(1, 1000), required=True, help="How many different preferences.")
@click.option("--drivers", type=click.IntRange(0, 20_000_000), help="How many drivers.  [default: one for 50 trips]")
@click.option("--by-context", is_flag=True, help="Give each driver other preferences for the evening and for rain.")
@click.option(
    "--noise", type=click.FloatRange(0, 2), default=0.0, help="How far drivers misjudge each arc's cost, as in 0.2."
)
@seed_option
def simulate(**options: Any) -> Result:
    """Make trips from known preferences, in place of any earlier simulated ones."""
    from prefdb.learning import simulation

    return simulation.simulate(open_database(), **options)
