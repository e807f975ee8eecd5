"""Models, and all that they have learned.

Rows name arcs, turns and trips without foreign keys: a model outlives the map it was trained on.
"""

import uuid
from datetime import datetime
from typing import Any

from geoalchemy2 import WKBElement
from sqlalchemy import REAL, BigInteger, CheckConstraint, ForeignKey, Identity, Index, SmallInteger, func, text
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Mapped, mapped_column

from prefdb.tables.base import Base, geometry


def _key(comment: str, *kind: Any) -> Mapped[Any]:
    return mapped_column(*kind, primary_key=True, autoincrement=False, comment=comment)


def _model_id() -> Mapped[int]:
    return _key("The model.", ForeignKey("model.id", ondelete="CASCADE"))


def _bulk_model_id() -> Mapped[int]:
    """Checking a foreign key would triple the time to store a model, so a trigger deletes these rows."""
    return _key("The model.")


class Model(Base):
    __tablename__ = "model"
    __table_args__ = (
        Index(
            "model_published",
            "area",
            unique=True,
            postgresql_where=text("published"),
            postgresql_nulls_not_distinct=True,
        ),
        {"comment": "The result of a training run. Routing uses the published one."},
    )

    id: Mapped[int] = mapped_column(Identity(), primary_key=True, comment="Its number.")
    area: Mapped[str | None] = mapped_column(comment="Its terrain area; NULL for the roads.")
    published: Mapped[bool] = mapped_column(server_default=text("false"), comment="Whether routing uses it.")
    draft: Mapped[bool] = mapped_column(server_default=text("true"), comment="Whether it is still being made.")
    created_at: Mapped[datetime] = mapped_column(server_default=func.now(), comment="When training began.")
    revision: Mapped[uuid.UUID] = mapped_column(
        server_default=func.gen_random_uuid(), comment="Changes with any of its rows, which renews all caches."
    )
    settings: Mapped[dict[str, Any]] = mapped_column(server_default=text("'{}'::jsonb"), comment="How it was trained.")
    scores: Mapped[dict[str, Any]] = mapped_column(
        server_default=text("'{}'::jsonb"), comment="What training measured."
    )


class Preference(Base):
    __tablename__ = "preference"
    __table_args__ = (
        CheckConstraint("weight >= 0 AND weight < 1e12", name="preference_weight"),
        {"comment": "What each cluster of trips minds."},
    )

    model_id: Mapped[int] = _model_id()
    cluster: Mapped[int] = _key("The cluster's number, from 1; 0 is the whole fleet.")
    feature: Mapped[str] = _key("The feature's name.")
    weight: Mapped[float] = mapped_column(comment="Its cost for each raw unit; a cost is about a second.")


class ClusterAssignment(Base):
    __tablename__ = "cluster_assignment"
    __table_args__ = ({"comment": "The cluster that best explains each training trip, in hindsight."},)

    model_id: Mapped[int] = _bulk_model_id()
    trip_id: Mapped[int] = _key("The trip.", BigInteger)
    cluster: Mapped[int] = mapped_column(comment="Its cluster; 0 in a model that has none.")


class ArcFactor(Base):
    __tablename__ = "arc_factor"
    __table_args__ = (
        CheckConstraint("multiplier BETWEEN 1e-3 AND 1e3 AND pace BETWEEN 1e-3 AND 1e3", name="arc_factor_range"),
        {"comment": "What the fleet knows about particular arcs. An arc with no row has factors of 1."},
    )

    model_id: Mapped[int] = _bulk_model_id()
    arc_id: Mapped[int] = _key("The arc.")
    multiplier: Mapped[float] = mapped_column(REAL, comment="Scales its cost: under 1 is favoured, over 1 shunned.")
    pace: Mapped[float] = mapped_column(REAL, comment="Scales its duration, beyond the pace of its road class.")
    day: Mapped[list[float] | None] = mapped_column(
        ARRAY(REAL), comment="Where trips are many, a further factor on duration for each of the 96 intervals."
    )


class TurnFactor(Base):
    __tablename__ = "turn_factor"
    __table_args__ = (
        CheckConstraint("multiplier BETWEEN 1e-3 AND 1e3", name="turn_factor_range"),
        {"comment": "What the fleet knows about particular turns. A turn with no row has a factor of 1."},
    )

    model_id: Mapped[int] = _bulk_model_id()
    turn_id: Mapped[int] = _key("The turn.")
    multiplier: Mapped[float] = mapped_column(REAL, comment="Scales its cost, on top of the arc it leaves.")


class ClassPace(Base):
    __tablename__ = "class_pace"
    __table_args__ = ({"comment": "How long each class of road really takes, relative to the map's speeds."},)

    model_id: Mapped[int] = _model_id()
    road_class: Mapped[str] = _key("The class.")
    day: Mapped[list[float]] = mapped_column(ARRAY(REAL), comment="For the 96 intervals from local midnight.")


class DriverFactor(Base):
    __tablename__ = "driver_factor"
    __table_args__ = (
        CheckConstraint("multiplier BETWEEN 1 AND 1e3", name="driver_factor_range"),
        {"comment": "Arcs that one driver keeps avoiding, though no feature explains it."},
    )

    model_id: Mapped[int] = _model_id()
    driver: Mapped[str] = _key("The driver.")
    arc_id: Mapped[int] = _key("The arc.")
    multiplier: Mapped[float] = mapped_column(REAL, comment="Scales its cost for this driver alone.")


class Place(Base):
    __tablename__ = "place"
    __table_args__ = ({"comment": "Where each driver's trips usually start and end."},)

    model_id: Mapped[int] = _model_id()
    driver: Mapped[str] = _key("The driver.")
    kind: Mapped[str] = _key("start or end.")
    rank: Mapped[int] = _key("1 for the most frequent, up to 5.", SmallInteger)
    trips: Mapped[int] = mapped_column(comment="How many trips start or end there.")
    geom: Mapped[WKBElement] = mapped_column(geometry("POINT"), comment="Its centre.")


class ModelDriver(Base):
    __tablename__ = "model_driver"
    __table_args__ = ({"comment": "The drivers that a model knows."},)

    model_id: Mapped[int] = _model_id()
    driver: Mapped[str] = _key("The driver.")
    trips: Mapped[int] = mapped_column(comment="How many of their trips it learned from.")
    weights: Mapped[list[float] | None] = mapped_column(
        ARRAY(REAL), comment="The classifier's weights from this driver to each hidden neuron."
    )


class ClassifierWeight(Base):
    __tablename__ = "classifier_weight"
    __table_args__ = ({"comment": "The network that chooses a preference from a context, drivers aside."},)

    model_id: Mapped[int] = _model_id()
    layer: Mapped[str] = _key("hidden or output.")
    position: Mapped[int] = _key("The input to that layer, from 0; the last is the bias.")
    weights: Mapped[list[float]] = mapped_column(ARRAY(REAL), comment="From it to each neuron of the layer.")


class Experiment(Base):
    __tablename__ = "experiment"
    __table_args__ = ({"comment": "The results of prefdb evaluate and prefdb tune."},)

    id: Mapped[int] = mapped_column(Identity(), primary_key=True, comment="Its number.")
    kind: Mapped[str] = mapped_column(comment="evaluate, tune_clustering or tune_classifier.")
    created_at: Mapped[datetime] = mapped_column(server_default=func.now(), comment="When it ran.")
    settings: Mapped[dict[str, Any]] = mapped_column(comment="The settings tried.")
    scores: Mapped[dict[str, Any]] = mapped_column(comment="What they achieved on trips not trained on.")
