"""Who may route as whom."""

from sqlalchemy.orm import Mapped, mapped_column

from prefdb.tables.base import Base


class DriverGrant(Base):
    __tablename__ = "driver_grant"
    __table_args__ = ({"comment": "The drivers whose routes a role may ask for; see grant_driver."},)

    driver: Mapped[str] = mapped_column(primary_key=True, comment="The driver.")
    role: Mapped[str] = mapped_column(primary_key=True, comment="The role, by name.")
