"""Models, and all that they have learned."""

import sqlalchemy as sa
from alembic import op
from geoalchemy2 import Geometry
from sqlalchemy.dialects import postgresql

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "arc_factor",
        sa.Column("model_id", sa.Integer(), autoincrement=False, nullable=False, comment="The model."),
        sa.Column("arc_id", sa.Integer(), autoincrement=False, nullable=False, comment="The arc."),
        sa.Column(
            "multiplier", sa.REAL(), nullable=False, comment="Scales its cost: under 1 is favoured, over 1 shunned."
        ),
        sa.Column("pace", sa.REAL(), nullable=False, comment="Scales its duration, beyond the pace of its road class."),
        sa.Column(
            "day",
            postgresql.ARRAY(sa.REAL()),
            nullable=True,
            comment="Where trips are many, a further factor on duration for each of the 96 intervals.",
        ),
        sa.CheckConstraint("multiplier BETWEEN 1e-3 AND 1e3 AND pace BETWEEN 1e-3 AND 1e3", name="arc_factor_range"),
        sa.PrimaryKeyConstraint("model_id", "arc_id"),
        schema="prefdb",
        comment="What the fleet knows about particular arcs. An arc with no row has factors of 1.",
    )
    op.create_table(
        "cluster_assignment",
        sa.Column("model_id", sa.Integer(), autoincrement=False, nullable=False, comment="The model."),
        sa.Column("trip_id", sa.BigInteger(), autoincrement=False, nullable=False, comment="The trip."),
        sa.Column("cluster", sa.Integer(), nullable=False, comment="Its cluster; 0 in a model that has none."),
        sa.PrimaryKeyConstraint("model_id", "trip_id"),
        schema="prefdb",
        comment="The cluster that best explains each training trip, in hindsight.",
    )
    op.create_table(
        "experiment",
        sa.Column("id", sa.Integer(), sa.Identity(always=False), nullable=False, comment="Its number."),
        sa.Column("kind", sa.Text(), nullable=False, comment="evaluate, tune_clustering or tune_classifier."),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
            comment="When it ran.",
        ),
        sa.Column("settings", postgresql.JSONB(), nullable=False, comment="The settings tried."),
        sa.Column("scores", postgresql.JSONB(), nullable=False, comment="What they achieved on trips not trained on."),
        sa.PrimaryKeyConstraint("id"),
        schema="prefdb",
        comment="The results of prefdb evaluate and prefdb tune.",
    )
    op.create_table(
        "model",
        sa.Column("id", sa.Integer(), sa.Identity(always=False), nullable=False, comment="Its number."),
        sa.Column("area", sa.Text(), nullable=True, comment="Its terrain area; NULL for the roads."),
        sa.Column(
            "published",
            sa.Boolean(),
            server_default=sa.text("false"),
            nullable=False,
            comment="Whether routing uses it.",
        ),
        sa.Column(
            "draft",
            sa.Boolean(),
            server_default=sa.text("true"),
            nullable=False,
            comment="Whether it is still being made.",
        ),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
            comment="When training began.",
        ),
        sa.Column(
            "revision",
            sa.Uuid(),
            server_default=sa.text("gen_random_uuid()"),
            nullable=False,
            comment="Changes with any of its rows, which renews all caches.",
        ),
        sa.Column(
            "settings",
            postgresql.JSONB(),
            server_default=sa.text("'{}'::jsonb"),
            nullable=False,
            comment="How it was trained.",
        ),
        sa.Column(
            "scores",
            postgresql.JSONB(),
            server_default=sa.text("'{}'::jsonb"),
            nullable=False,
            comment="What training measured.",
        ),
        sa.PrimaryKeyConstraint("id"),
        schema="prefdb",
        comment="The result of a training run. Routing uses the published one.",
    )
    op.create_index(
        "model_published",
        "model",
        ["area"],
        unique=True,
        schema="prefdb",
        postgresql_where=sa.text("published"),
        postgresql_nulls_not_distinct=True,
    )
    op.create_table(
        "turn_factor",
        sa.Column("model_id", sa.Integer(), autoincrement=False, nullable=False, comment="The model."),
        sa.Column("turn_id", sa.Integer(), autoincrement=False, nullable=False, comment="The turn."),
        sa.Column("multiplier", sa.REAL(), nullable=False, comment="Scales its cost, on top of the arc it leaves."),
        sa.CheckConstraint("multiplier BETWEEN 1e-3 AND 1e3", name="turn_factor_range"),
        sa.PrimaryKeyConstraint("model_id", "turn_id"),
        schema="prefdb",
        comment="What the fleet knows about particular turns. A turn with no row has a factor of 1.",
    )
    op.create_table(
        "class_pace",
        sa.Column("model_id", sa.Integer(), autoincrement=False, nullable=False, comment="The model."),
        sa.Column("road_class", sa.Text(), autoincrement=False, nullable=False, comment="The class."),
        sa.Column(
            "day", postgresql.ARRAY(sa.REAL()), nullable=False, comment="For the 96 intervals from local midnight."
        ),
        sa.ForeignKeyConstraint(["model_id"], ["prefdb.model.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("model_id", "road_class"),
        schema="prefdb",
        comment="How long each class of road really takes, relative to the map's speeds.",
    )
    op.create_table(
        "classifier_weight",
        sa.Column("model_id", sa.Integer(), autoincrement=False, nullable=False, comment="The model."),
        sa.Column("layer", sa.Text(), autoincrement=False, nullable=False, comment="hidden or output."),
        sa.Column(
            "position",
            sa.Integer(),
            autoincrement=False,
            nullable=False,
            comment="The input to that layer, from 0; the last is the bias.",
        ),
        sa.Column(
            "weights", postgresql.ARRAY(sa.REAL()), nullable=False, comment="From it to each neuron of the layer."
        ),
        sa.ForeignKeyConstraint(["model_id"], ["prefdb.model.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("model_id", "layer", "position"),
        schema="prefdb",
        comment="The network that chooses a preference from a context, drivers aside.",
    )
    op.create_table(
        "driver_factor",
        sa.Column("model_id", sa.Integer(), autoincrement=False, nullable=False, comment="The model."),
        sa.Column("driver", sa.Text(), autoincrement=False, nullable=False, comment="The driver."),
        sa.Column("arc_id", sa.Integer(), autoincrement=False, nullable=False, comment="The arc."),
        sa.Column("multiplier", sa.REAL(), nullable=False, comment="Scales its cost for this driver alone."),
        sa.CheckConstraint("multiplier BETWEEN 1 AND 1e3", name="driver_factor_range"),
        sa.ForeignKeyConstraint(["model_id"], ["prefdb.model.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("model_id", "driver", "arc_id"),
        schema="prefdb",
        comment="Arcs that one driver keeps avoiding, though no feature explains it.",
    )
    op.create_table(
        "model_driver",
        sa.Column("model_id", sa.Integer(), autoincrement=False, nullable=False, comment="The model."),
        sa.Column("driver", sa.Text(), autoincrement=False, nullable=False, comment="The driver."),
        sa.Column("trips", sa.Integer(), nullable=False, comment="How many of their trips it learned from."),
        sa.Column(
            "weights",
            postgresql.ARRAY(sa.REAL()),
            nullable=True,
            comment="The classifier's weights from this driver to each hidden neuron.",
        ),
        sa.ForeignKeyConstraint(["model_id"], ["prefdb.model.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("model_id", "driver"),
        schema="prefdb",
        comment="The drivers that a model knows.",
    )
    op.create_table(
        "place",
        sa.Column("model_id", sa.Integer(), autoincrement=False, nullable=False, comment="The model."),
        sa.Column("driver", sa.Text(), autoincrement=False, nullable=False, comment="The driver."),
        sa.Column("kind", sa.Text(), autoincrement=False, nullable=False, comment="start or end."),
        sa.Column(
            "rank", sa.SmallInteger(), autoincrement=False, nullable=False, comment="1 for the most frequent, up to 5."
        ),
        sa.Column("trips", sa.Integer(), nullable=False, comment="How many trips start or end there."),
        sa.Column(
            "geom",
            Geometry(geometry_type="POINT", srid=4326, spatial_index=False, nullable=False),
            nullable=False,
            comment="Its centre.",
        ),
        sa.ForeignKeyConstraint(["model_id"], ["prefdb.model.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("model_id", "driver", "kind", "rank"),
        schema="prefdb",
        comment="Where each driver's trips usually start and end.",
    )
    op.create_table(
        "preference",
        sa.Column("model_id", sa.Integer(), autoincrement=False, nullable=False, comment="The model."),
        sa.Column(
            "cluster",
            sa.Integer(),
            autoincrement=False,
            nullable=False,
            comment="The cluster's number, from 1; 0 is the whole fleet.",
        ),
        sa.Column("feature", sa.Text(), autoincrement=False, nullable=False, comment="The feature's name."),
        sa.Column(
            "weight", sa.Double(), nullable=False, comment="Its cost for each raw unit; a cost is about a second."
        ),
        sa.CheckConstraint("weight >= 0 AND weight < 1e12", name="preference_weight"),
        sa.ForeignKeyConstraint(["model_id"], ["prefdb.model.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("model_id", "cluster", "feature"),
        schema="prefdb",
        comment="What each cluster of trips minds.",
    )
