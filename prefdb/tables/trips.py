"""Tracks as they were recorded, the trips cut from them, and the conditions they were driven in."""

from datetime import datetime

from geoalchemy2 import Geometry, WKBElement
from sqlalchemy import (
    REAL,
    BigInteger,
    CheckConstraint,
    ForeignKey,
    Identity,
    Index,
    Integer,
    SmallInteger,
    Text,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Mapped, mapped_column

from prefdb.tables.base import Base, geometry


class Track(Base):
    __tablename__ = "track"
    __table_args__ = (
        Index("track_driver", "driver"),
        {"comment": "Raw fixes as they were imported. Matching cuts each track into trips."},
    )

    id: Mapped[int] = mapped_column(BigInteger, Identity(), primary_key=True, comment="Its number.")
    key: Mapped[bytes] = mapped_column(unique=True, comment="A hash by which the same track is known again.")
    external_id: Mapped[str | None] = mapped_column(comment="Its id in the file.")
    driver: Mapped[str | None] = mapped_column(comment="Who drove it.")
    fixes: Mapped[int] = mapped_column(comment="How many fixes it has.")
    started_at: Mapped[datetime | None] = mapped_column(comment="Its first known time.")
    ended_at: Mapped[datetime | None] = mapped_column(comment="Its last known time.")
    is_demo: Mapped[bool] = mapped_column(server_default=text("false"), comment="Whether it is the demo's.")
    imported_at: Mapped[datetime] = mapped_column(server_default=func.now(), comment="When it was stored.")
    edges: Mapped[list[str] | None] = mapped_column(
        ARRAY(Text), comment="For a route imported as already matched, its edges' external ids."
    )
    twkb: Mapped[bytes | None] = mapped_column(
        comment="Its fixes as TWKB, to a centimetre and a millisecond. Read them as track.geom or from fix."
    )


class PendingTrack(Base):
    __tablename__ = "pending_track"
    __table_args__ = ({"comment": "The tracks that await matching. The next import matches them."},)

    track_id: Mapped[int] = mapped_column(
        BigInteger, ForeignKey(Track.id, ondelete="CASCADE"), primary_key=True, comment="The track."
    )


class Trip(Base):
    __tablename__ = "trip"
    __table_args__ = (
        Index(
            "trip_start",
            "track_id",
            "started_at",
            unique=True,
            postgresql_nulls_not_distinct=True,
            postgresql_where=text("track_id IS NOT NULL"),
        ),
        Index("trip_driver", "driver"),
        {"comment": "One journey without a long stop. Only those with the status matched are learned from."},
    )

    id: Mapped[int] = mapped_column(BigInteger, Identity(), primary_key=True, comment="Kept in a newer map.")
    track_id: Mapped[int | None] = mapped_column(
        BigInteger, ForeignKey(Track.id, ondelete="CASCADE"), comment="Its track; NULL if simulated."
    )
    part: Mapped[int | None] = mapped_column(comment="Its place among the trips of its track, from 1.")
    first_fix: Mapped[int | None] = mapped_column(comment="Where it starts in its track, from 1.")
    last_fix: Mapped[int | None] = mapped_column(comment="Where it ends in its track.")
    external_id: Mapped[str | None] = mapped_column(comment="Its track's id in the file.")
    driver: Mapped[str | None] = mapped_column(comment="Who drove it.")
    started_at: Mapped[datetime | None] = mapped_column(comment="When it began.")
    duration_s: Mapped[float | None] = mapped_column(comment="Seconds from its first fix to its last.")
    length_m: Mapped[float | None] = mapped_column(comment="Metres along its matched route, else its fixes.")
    status: Mapped[str] = mapped_column(
        comment="matched, pending, or why it is not used: too_few_fixes, too_short (under 500 m), "
        "too_brief (under 3 minutes), off_map, unmatched."
    )
    matched_share: Mapped[float | None] = mapped_column(
        REAL, comment="The share of its fixes that its unbroken route explains; 0.9 makes it matched."
    )
    simulated: Mapped[bool] = mapped_column(server_default=text("false"), comment="Made by prefdb simulate.")
    true_preference: Mapped[int | None] = mapped_column(comment="If simulated, the simulated_preference it followed.")
    weather: Mapped[str | None] = mapped_column(comment="If simulated, its weather; others' is looked up.")
    origin: Mapped[WKBElement | None] = mapped_column(geometry("POINT"), comment="Its first fix.")
    destination: Mapped[WKBElement | None] = mapped_column(geometry("POINT"), comment="Its last fix.")
    geom: Mapped[WKBElement | None] = mapped_column(geometry("LINESTRING"), comment="Its matched route.")


class TripRoute(Base):
    __tablename__ = "trip_route"
    __table_args__ = ({"comment": "The arcs of each trip's matched route."},)

    trip_id: Mapped[int] = mapped_column(
        BigInteger, ForeignKey(Trip.id, ondelete="CASCADE"), primary_key=True, comment="The trip."
    )
    arcs: Mapped[list[int]] = mapped_column(ARRAY(Integer), comment="The arcs, in driving order.")
    start_m: Mapped[float] = mapped_column(REAL, comment="Where it starts along the first arc.")
    end_m: Mapped[float] = mapped_column(REAL, comment="Where it ends along the last arc.")
    seconds: Mapped[list[float] | None] = mapped_column(ARRAY(REAL), comment="The time spent on each arc.")


class SkippedRow(Base):
    __tablename__ = "skipped_row"
    __table_args__ = ({"comment": "Rows that the latest import of each file could not use."},)

    source: Mapped[str] = mapped_column(primary_key=True, comment="The file, table or query.")
    row: Mapped[int] = mapped_column(
        BigInteger, primary_key=True, comment="As a spreadsheet numbers it; 0 is the whole file."
    )
    reason: Mapped[str] = mapped_column(primary_key=True, comment="Why it was left out.")


class SimulatedPreference(Base):
    __tablename__ = "simulated_preference"
    __table_args__ = ({"comment": "The known preferences behind simulated trips."},)

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False, comment="The preference's number.")
    feature: Mapped[str] = mapped_column(primary_key=True, comment="The feature's name.")
    weight: Mapped[float] = mapped_column(comment="Its cost for each raw unit of the feature.")


class Weather(Base):
    __tablename__ = "weather"
    __table_args__ = (
        CheckConstraint("weather IN ('clear', 'rain', 'snow', 'fog')", name="weather_kind"),
        CheckConstraint("until > time AND until - time <= interval '25 hours'", name="weather_period"),
        {"comment": "The weather by hour or day. Where periods overlap, the shortest counts."},
    )

    time: Mapped[datetime] = mapped_column(primary_key=True, comment="The start of the period.")
    until: Mapped[datetime] = mapped_column(primary_key=True, comment="Its end.")
    temperature_c: Mapped[float | None] = mapped_column(REAL, comment="Degrees Celsius.")
    precipitation_mm: Mapped[float | None] = mapped_column(REAL, comment="Millimetres in the period.")
    weather: Mapped[str | None] = mapped_column(comment="clear, rain, snow or fog.")


class Speed(Base):
    __tablename__ = "speed"
    __table_args__ = (
        Index("speed_geom", "geom", postgresql_using="gist"),
        {"comment": "The imported speed map, kept so that it can be attached to a newer map."},
    )

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False, comment="The road's number.")
    osm_way_id: Mapped[int | None] = mapped_column(BigInteger, comment="Its way, in the map it was made for.")
    direction: Mapped[int] = mapped_column(SmallInteger, comment="1 as drawn, -1 against, 0 both.")
    speed_kmh: Mapped[list[float]] = mapped_column(ARRAY(REAL), comment="For the 96 intervals from local midnight.")
    geom: Mapped[WKBElement | None] = mapped_column(geometry("GEOMETRY"), comment="Its line.")


class ArcSpeed(Base):
    __tablename__ = "arc_speed"
    __table_args__ = ({"comment": "Which road of the speed map each arc takes its speeds from."},)

    arc_id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False, comment="The arc.")
    speed_id: Mapped[int] = mapped_column(comment="The row of speed.")
    step: Mapped[str] = mapped_column(comment="How it was found: id, spatial, reverse_spatial or neighbour.")


class Closure(Base):
    __tablename__ = "closure"
    __table_args__ = (
        CheckConstraint("num_nonnulls(geom, osm_way_id, arc_id) > 0", name="closure_names_a_road"),
        CheckConstraint("starts_at < ends_at", name="closure_period"),
        {"comment": "Roads that no route departing in a period may use. Insert a row to close one."},
    )

    id: Mapped[int] = mapped_column(Identity(), primary_key=True, comment="Its number.")
    geom: Mapped[WKBElement | None] = mapped_column(
        Geometry(spatial_index=False), comment="Closes every road that it touches. Any SRID; stored as 4326."
    )
    osm_way_id: Mapped[int | None] = mapped_column(BigInteger, comment="Closes a way, in both directions.")
    arc_id: Mapped[int | None] = mapped_column(comment="Closes one direction of one road.")
    starts_at: Mapped[datetime | None] = mapped_column(comment="When it begins; NULL if it already has.")
    ends_at: Mapped[datetime | None] = mapped_column(comment="When it ends; NULL if it does not.")
    reason: Mapped[str | None] = mapped_column(comment="A note.")
    arcs: Mapped[list[int] | None] = mapped_column(ARRAY(Integer), comment="The arcs closed; filled in for you.")
