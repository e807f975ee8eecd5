"""GeoAlchemy2 models of the tables. The migrations create them; a test keeps the two equal."""

from prefdb.tables import access, arrays, learning, roads, terrain, trips
from prefdb.tables.base import Base

__all__ = ["Base", "access", "arrays", "learning", "roads", "terrain", "trips"]
