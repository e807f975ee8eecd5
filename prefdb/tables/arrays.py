"""The kernels' arrays, at rest."""

from sqlalchemy.orm import Mapped, mapped_column

from prefdb.tables.base import Base


class BundleChunk(Base):
    __tablename__ = "bundle_chunk"
    __table_args__ = ({"comment": "Sets of named arrays, such as a hierarchy, cut into chunks."},)

    name: Mapped[str] = mapped_column(primary_key=True, comment="What the bundle is for.")
    position: Mapped[int] = mapped_column(primary_key=True, comment="The chunk's place, from 0.")
    digest: Mapped[str] = mapped_column(comment="A hash of the whole bundle, which names its cache file.")
    data: Mapped[bytes] = mapped_column(comment="The chunk.")
