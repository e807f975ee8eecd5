"""The settings of the one trainer. The paper's method is a choice of them."""

from dataclasses import dataclass, field
from typing import Any


def _setting(default: Any, help: str, *choices: str, low: float = 0, high: float | None = None) -> Any:
    return field(default=default, metadata={"help": help, "choices": choices, "range": (low, high)})


@dataclass(frozen=True)
class Settings:
    clusters: int | None = _setting(None, "How many; by default chosen on validation trips.", low=1, high=64)
    seed: int = _setting(0, "The same seed gives the same model.", high=2**31 - 1)
    half_life: float | None = _setting(None, "Days after which a trip counts half.", low=0.01)

    # Algorithms 1 and 2
    initialisation: str = _setting("fleet", "Where clusters start.", "fleet", "common", "random")
    optimizer: str = _setting("adam", "Adam, or plain gradient descent.", "adam", "gd")
    learning_rate: float = _setting(0.05, "At the first step.", low=1e-9, high=100)
    decay: float = _setting(0.95, "Multiplies the learning rate every 100 steps.", low=0.01, high=1)
    iterations: int = _setting(4000, "Optimization steps.", low=1, high=10_000_000)
    pathfinding_interval: int = _setting(200, "Optimization steps for each pathfinding step.", low=1)
    clustering_interval: int = _setting(200, "Optimization steps for each cluster assignment.", low=1)
    batch_size: int = _setting(1024, "Trips in one step; 0 for all.")
    objective: str = _setting("robust", "The paper's loss, or one that outliers sway less.", "robust", "paper")
    shrinkage: float = _setting(0.2, "How hard clusters are pulled towards the fleet.")

    # The classifier
    hidden: int = _setting(64, "Its hidden neurons.", low=1, high=4096)
    dropout: float = _setting(0.25, "The share of them dropped in each step.", high=0.95)
    classifier_loss: str = _setting("jaccard", "What it minimises.", "jaccard", "plain", "squared")
    classifier_rate: float = _setting(0.01, "Its learning rate.", low=1e-9, high=100)

    # Beyond the paper
    road_rounds: int = _setting(60, "Rounds of learning about particular roads; 0 for none.", high=10_000)
    habits: bool = _setting(True, "Learn drivers' own detours.")
    safeguards: bool = _setting(True, "Keep only what helps on validation trips.")


# Tables 5 and 7 at their best.
PAPER = Settings(
    clusters=16,
    initialisation="common",
    learning_rate=1e-3,
    decay=1,
    iterations=10_000,
    pathfinding_interval=1000,
    clustering_interval=1000,
    batch_size=4096,
    objective="paper",
    shrinkage=0,
    hidden=32,
    dropout=0,
    classifier_loss="plain",
    road_rounds=0,
    habits=False,
    safeguards=False,
)
