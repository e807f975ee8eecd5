"""What all table models share."""

from datetime import datetime
from typing import Any

from geoalchemy2 import Geometry
from sqlalchemy import DateTime, Double, MetaData, Text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import DeclarativeBase, registry


class Base(DeclarativeBase):
    registry = registry(
        metadata=MetaData(schema="prefdb"),
        type_annotation_map={str: Text, float: Double, datetime: DateTime(timezone=True), dict[str, Any]: JSONB},
    )


def geometry(kind: str) -> Geometry:
    """Longitude and latitude. A table that needs a spatial index declares it by name."""
    return Geometry(kind, srid=4326, spatial_index=False)
