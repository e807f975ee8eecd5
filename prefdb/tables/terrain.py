"""Off-road areas, the tracks walked in them, and their cost functions."""

import uuid
from datetime import datetime
from typing import Any

from geoalchemy2 import Raster, WKBElement
from sqlalchemy import BigInteger, CheckConstraint, Computed, Double, ForeignKey, Identity, UniqueConstraint, func
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Mapped, mapped_column

from prefdb.tables.base import Base, geometry


def _area_id(**options: Any) -> Mapped[int]:
    return mapped_column(ForeignKey("terrain_area.id", ondelete="CASCADE"), comment="The area.", **options)


class TerrainArea(Base):
    __tablename__ = "terrain_area"
    __table_args__ = (
        CheckConstraint("width > 1 AND height > 1 AND (width + 4.0) * (height + 4) < 2e8", name="terrain_area_size"),
        {"comment": "A named grid of cells to plan off-road routes on."},
    )

    id: Mapped[int] = mapped_column(Identity(), primary_key=True, comment="Its number.")
    name: Mapped[str] = mapped_column(unique=True, comment="What commands and functions call it.")
    revision: Mapped[uuid.UUID] = mapped_column(
        server_default=func.gen_random_uuid(), comment="Changes with its tiles and classes, which renews all caches."
    )
    srid: Mapped[int] = mapped_column(comment="The grid's coordinate system.")
    transform: Mapped[list[float]] = mapped_column(
        ARRAY(Double), comment="a to f in x = a column + b row + c, y = d column + e row + f."
    )
    width: Mapped[int] = mapped_column(comment="Columns.")
    height: Mapped[int] = mapped_column(comment="Rows.")
    has_elevation: Mapped[bool] = mapped_column(comment="Without it the ground is level.")
    timezone: Mapped[str] = mapped_column(comment="The zone of track times that carry none.")
    extent: Mapped[WKBElement] = mapped_column(
        geometry("MULTIPOLYGON"), comment="A box around it; two where it crosses the antimeridian."
    )


class TerrainTile(Base):
    __tablename__ = "terrain_tile"
    __table_args__ = ({"comment": "An area's rasters, in tiles of 256 by 256 cells. An empty tile has no row."},)

    area_id: Mapped[int] = _area_id(primary_key=True)
    top_row: Mapped[int] = mapped_column(primary_key=True, comment="The area's row at its top, from 0.")
    left_column: Mapped[int] = mapped_column(primary_key=True, comment="The area's column at its left, from 0.")
    classes: Mapped[Any] = mapped_column(Raster(spatial_index=False), comment="Codes of terrain_class (32BSI).")
    elevation: Mapped[Any | None] = mapped_column(Raster(spatial_index=False), comment="Metres (32BF).")


class TerrainClass(Base):
    __tablename__ = "terrain_class"
    __table_args__ = (
        CheckConstraint("cost BETWEEN 1e-3 AND 1e5", name="terrain_class_cost"),
        {"comment": "The kinds of ground in an area."},
    )

    area_id: Mapped[int] = _area_id(primary_key=True)
    code: Mapped[int] = mapped_column(primary_key=True, comment="Its value in the raster.")
    name: Mapped[str] = mapped_column(comment="What it is.")
    cost: Mapped[float | None] = mapped_column(
        comment="Of a level metre before training, a path being 1. NULL is impassable, trained or not."
    )
    share: Mapped[float] = mapped_column(comment="Of the area's cells, when it was imported.")


class TerrainTrack(Base):
    __tablename__ = "terrain_track"
    __table_args__ = (UniqueConstraint("area_id", "key", "part"), {"comment": "Where people went in an area."})

    id: Mapped[int] = mapped_column(BigInteger, Identity(), primary_key=True, comment="Its number.")
    area_id: Mapped[int] = _area_id()
    key: Mapped[bytes] = mapped_column(comment="A hash of the track as read, so that it is stored once.")
    part: Mapped[int] = mapped_column(comment="From 0: a track is cut at gaps and where it leaves the area.")
    external_id: Mapped[str | None] = mapped_column(comment="Its id in the file.")
    driver: Mapped[str | None] = mapped_column(comment="Who walked it.")
    started_at: Mapped[datetime | None] = mapped_column(comment="The time of its first fix.")
    ended_at: Mapped[datetime | None] = mapped_column(comment="The time of its last.")
    speed_kmh: Mapped[float | None] = mapped_column(comment="Its mean speed, halts aside.")
    temperature_c: Mapped[float | None] = mapped_column(comment="Its own; NULL is looked up in weather.")
    precipitation_mm: Mapped[float | None] = mapped_column(comment="Its own; NULL is looked up in weather.")
    geom: Mapped[WKBElement] = mapped_column(geometry("LINESTRING"), comment="Its fixes, thinned.")


class TerrainModel(Base):
    __tablename__ = "terrain_model"
    __table_args__ = ({"comment": "The cost function of each model that has an area."},)

    model_id: Mapped[int] = mapped_column(
        ForeignKey("model.id", ondelete="CASCADE"), primary_key=True, autoincrement=False, comment="The model."
    )
    function: Mapped[dict[str, Any]] = mapped_column(comment="Its quadratics, slope curve, tuning and trails.")
    digest: Mapped[str] = mapped_column(
        Computed("md5(function::text)", persisted=True), comment="Names what is cached from the function."
    )
