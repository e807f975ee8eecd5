"""Off-road areas, the tracks walked in them, and their cost functions."""

import sqlalchemy as sa
from alembic import op
from geoalchemy2 import Geometry, Raster
from sqlalchemy.dialects import postgresql

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "terrain_area",
        sa.Column("id", sa.Integer(), sa.Identity(always=False), nullable=False, comment="Its number."),
        sa.Column("name", sa.Text(), nullable=False, comment="What commands and functions call it."),
        sa.Column(
            "revision",
            sa.Uuid(),
            server_default=sa.text("gen_random_uuid()"),
            nullable=False,
            comment="Changes with its tiles and classes, which renews all caches.",
        ),
        sa.Column("srid", sa.Integer(), nullable=False, comment="The grid's coordinate system."),
        sa.Column(
            "transform",
            postgresql.ARRAY(sa.Double()),
            nullable=False,
            comment="a to f in x = a column + b row + c, y = d column + e row + f.",
        ),
        sa.Column("width", sa.Integer(), nullable=False, comment="Columns."),
        sa.Column("height", sa.Integer(), nullable=False, comment="Rows."),
        sa.Column("has_elevation", sa.Boolean(), nullable=False, comment="Without it the ground is level."),
        sa.Column("timezone", sa.Text(), nullable=False, comment="The zone of track times that carry none."),
        sa.Column(
            "extent",
            Geometry(geometry_type="MULTIPOLYGON", srid=4326, spatial_index=False, nullable=False),
            nullable=False,
            comment="A box around it; two where it crosses the antimeridian.",
        ),
        sa.CheckConstraint("width > 1 AND height > 1 AND (width + 4.0) * (height + 4) < 2e8", name="terrain_area_size"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
        schema="prefdb",
        comment="A named grid of cells to plan off-road routes on.",
    )
    op.create_table(
        "terrain_class",
        sa.Column("area_id", sa.Integer(), nullable=False, comment="The area."),
        sa.Column("code", sa.Integer(), nullable=False, comment="Its value in the raster."),
        sa.Column("name", sa.Text(), nullable=False, comment="What it is."),
        sa.Column(
            "cost",
            sa.Double(),
            nullable=True,
            comment="Of a level metre before training, a path being 1. NULL is impassable, trained or not.",
        ),
        sa.Column("share", sa.Double(), nullable=False, comment="Of the area's cells, when it was imported."),
        sa.CheckConstraint("cost BETWEEN 1e-3 AND 1e5", name="terrain_class_cost"),
        sa.ForeignKeyConstraint(["area_id"], ["prefdb.terrain_area.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("area_id", "code"),
        schema="prefdb",
        comment="The kinds of ground in an area.",
    )
    op.create_table(
        "terrain_model",
        sa.Column("model_id", sa.Integer(), autoincrement=False, nullable=False, comment="The model."),
        sa.Column(
            "function", postgresql.JSONB(), nullable=False, comment="Its quadratics, slope curve, tuning and trails."
        ),
        sa.Column(
            "digest",
            sa.Text(),
            sa.Computed("md5(function::text)", persisted=True),
            nullable=False,
            comment="Names what is cached from the function.",
        ),
        sa.ForeignKeyConstraint(["model_id"], ["prefdb.model.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("model_id"),
        schema="prefdb",
        comment="The cost function of each model that has an area.",
    )
    op.create_table(
        "terrain_tile",
        sa.Column("area_id", sa.Integer(), nullable=False, comment="The area."),
        sa.Column("top_row", sa.Integer(), nullable=False, comment="The area's row at its top, from 0."),
        sa.Column("left_column", sa.Integer(), nullable=False, comment="The area's column at its left, from 0."),
        sa.Column(
            "classes",
            Raster(spatial_index=False, from_text="raster", name="raster", nullable=False),
            nullable=False,
            comment="Codes of terrain_class (32BSI).",
        ),
        sa.Column(
            "elevation",
            Raster(spatial_index=False, from_text="raster", name="raster"),
            nullable=True,
            comment="Metres (32BF).",
        ),
        sa.ForeignKeyConstraint(["area_id"], ["prefdb.terrain_area.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("area_id", "top_row", "left_column"),
        schema="prefdb",
        comment="An area's rasters, in tiles of 256 by 256 cells. An empty tile has no row.",
    )
    op.create_table(
        "terrain_track",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False, comment="Its number."),
        sa.Column("area_id", sa.Integer(), nullable=False, comment="The area."),
        sa.Column(
            "key", sa.LargeBinary(), nullable=False, comment="A hash of the track as read, so that it is stored once."
        ),
        sa.Column(
            "part", sa.Integer(), nullable=False, comment="From 0: a track is cut at gaps and where it leaves the area."
        ),
        sa.Column("external_id", sa.Text(), nullable=True, comment="Its id in the file."),
        sa.Column("driver", sa.Text(), nullable=True, comment="Who walked it."),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=True, comment="The time of its first fix."),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=True, comment="The time of its last."),
        sa.Column("speed_kmh", sa.Double(), nullable=True, comment="Its mean speed, halts aside."),
        sa.Column("temperature_c", sa.Double(), nullable=True, comment="Its own; NULL is looked up in weather."),
        sa.Column("precipitation_mm", sa.Double(), nullable=True, comment="Its own; NULL is looked up in weather."),
        sa.Column(
            "geom",
            Geometry(geometry_type="LINESTRING", srid=4326, spatial_index=False, nullable=False),
            nullable=False,
            comment="Its fixes, thinned.",
        ),
        sa.ForeignKeyConstraint(["area_id"], ["prefdb.terrain_area.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("area_id", "key", "part"),
        schema="prefdb",
        comment="Where people went in an area.",
    )
