"""The kernels' arrays, at rest."""

from datetime import datetime

from sqlalchemy import Identity, Text, func, text
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Mapped, mapped_column

from prefdb.tables.base import Base


class BundleChunk(Base):
    __tablename__ = "bundle_chunk"
    __table_args__ = ({"comment": "Sets of named arrays, such as a hierarchy, cut into chunks."},)

    name: Mapped[str] = mapped_column(primary_key=True, comment="What the bundle is for.")
    position: Mapped[int] = mapped_column(primary_key=True, comment="The chunk's place, from 0.")
    digest: Mapped[str] = mapped_column(comment="A hash of the whole bundle, which names its cache file.")
    data: Mapped[bytes] = mapped_column(comment="The chunk.")


class CchGraph(Base):
    __tablename__ = "cch_graph"
    __table_args__ = ({"comment": "The graphs made by cch_build."},)

    id: Mapped[int] = mapped_column(Identity(), primary_key=True, comment="Its number.")
    name: Mapped[str] = mapped_column(unique=True, comment="Its name.")
    owner: Mapped[str] = mapped_column(comment="The role that built it.")
    readers: Mapped[list[str]] = mapped_column(
        ARRAY(Text), server_default=text("'{}'::text[]"), comment="Who else may route on it; see cch_grant."
    )
    edges_sql: Mapped[str] = mapped_column(comment="The query that it is a snapshot of.")
    vertices: Mapped[int | None] = mapped_column(comment="How many vertices it has.")
    edges: Mapped[int | None] = mapped_column(comment="How many edges it has.")
    refreshed_at: Mapped[datetime] = mapped_column(server_default=func.now(), comment="When the query last ran.")
