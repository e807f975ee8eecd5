"""The road network and its line graph."""

from datetime import datetime
from typing import Any

from geoalchemy2 import WKBElement
from sqlalchemy import REAL, BigInteger, CheckConstraint, Index, Integer, SmallInteger, func, text
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Mapped, mapped_column

from prefdb.tables.base import Base, geometry

# An import rewrites millions of rows, so these tables have no foreign keys.
FINGERPRINT = "A hash of its place, by which a newer map recognises it."


def _id(comment: str) -> Mapped[int]:
    return mapped_column(primary_key=True, autoincrement=False, comment=comment)


def _flag(comment: str) -> Mapped[bool]:
    return mapped_column(server_default=text("false"), comment=comment)


def _count(comment: str) -> Mapped[int]:
    return mapped_column(SmallInteger, server_default=text("0"), comment=comment)


class Map(Base):
    __tablename__ = "map"
    __table_args__ = (
        CheckConstraint("id = 1", name="map_has_one_row"),
        {"comment": "The imported map: one row, or none before an import."},
    )

    id: Mapped[int] = mapped_column(
        primary_key=True, autoincrement=False, server_default=text("1"), comment="Always 1."
    )
    source: Mapped[str] = mapped_column(comment="The file or table that it came from.")
    timezone: Mapped[str] = mapped_column(comment="The IANA zone of its local time.")
    is_demo: Mapped[bool] = _flag("Whether it belongs to the demo.")
    bounds: Mapped[WKBElement] = mapped_column(geometry("POLYGON"), comment="The box around its roads.")
    imported_at: Mapped[datetime] = mapped_column(
        server_default=func.clock_timestamp(), comment="When it was imported."
    )


class Vertex(Base):
    __tablename__ = "vertex"
    __table_args__ = ({"comment": "Junctions, barriers and the ends of roads."},)

    id: Mapped[int] = _id("Kept in a newer map while the vertex stays in its place; never reused.")
    osm_node_id: Mapped[int | None] = mapped_column(BigInteger, comment="Its OpenStreetMap node.")
    external_id: Mapped[str | None] = mapped_column(comment="Its id in an imported network.")
    blocked: Mapped[bool] = _flag("A barrier here stops cars: they can only turn back.")
    restricted: Mapped[bool] = _flag("A barrier here lets only those with business beyond it through.")
    fingerprint: Mapped[int | None] = mapped_column(BigInteger, comment=FINGERPRINT)
    geom: Mapped[WKBElement] = mapped_column(geometry("POINT"), comment="Its place.")


class Arc(Base):
    __tablename__ = "arc"
    __table_args__ = (
        Index("arc_geom", "geom", postgresql_using="gist"),
        {"comment": "One direction of a road between two vertices."},
    )

    id: Mapped[int] = _id("Kept in a newer map while the arc keeps its line; never reused.")
    source: Mapped[int] = mapped_column(comment="The vertex it leaves.")
    target: Mapped[int] = mapped_column(comment="The vertex it reaches.")
    twin: Mapped[int | None] = mapped_column(comment="The same road's opposite arc; NULL on a one-way.")
    osm_way_id: Mapped[int | None] = mapped_column(BigInteger, comment="Its OpenStreetMap way.")
    fingerprint: Mapped[int | None] = mapped_column(BigInteger, comment=FINGERPRINT)
    length_m: Mapped[float] = mapped_column(comment="Its length in metres.")
    duration_s: Mapped[float] = mapped_column(comment="Seconds to drive it, by the map's speeds.")
    start_heading: Mapped[float | None] = mapped_column(REAL, comment="Compass degrees as it starts.")
    end_heading: Mapped[float | None] = mapped_column(REAL, comment="Compass degrees as it ends.")
    lanes: Mapped[int | None] = mapped_column(SmallInteger, comment="Lanes in this direction, if known.")
    traffic_obstacles: Mapped[int] = _count("Obstacles along it and at its target.")
    traffic_signals: Mapped[int] = _count("Signals that face it, along it and at its target.")
    forward: Mapped[bool] = mapped_column(comment="Whether it runs the way its way or edge is drawn.")
    roundabout: Mapped[bool] = _flag("Whether it is part of a roundabout.")
    restricted: Mapped[bool] = _flag("Open only at a route's ends: private, destination and the like.")
    ferry: Mapped[bool] = _flag("Whether it is a ferry crossing.")
    bridge: Mapped[bool] = _flag("Whether it is on a bridge.")
    tunnel: Mapped[bool] = _flag("Whether it is in a tunnel.")
    connected: Mapped[bool] = mapped_column(
        server_default=text("true"),
        comment="Whether it lies in a large strongly connected component of the turn graph.",
    )
    external_id: Mapped[str | None] = mapped_column(comment="Its edge's id in an imported network.")
    name: Mapped[str | None] = mapped_column(comment="The road's name, else its number.")
    road_class: Mapped[str] = mapped_column(comment="An OpenStreetMap highway value, or ferry.")
    tags: Mapped[dict[str, Any]] = mapped_column(
        server_default=text("'{}'::jsonb"), comment="Its toll, lit, surface, maxspeed, service and ref tags."
    )
    geom: Mapped[WKBElement] = mapped_column(geometry("LINESTRING"), comment="Its line, in driving direction.")


class Turn(Base):
    __tablename__ = "turn"
    __table_args__ = (
        Index("turn_arcs", "from_arc", "to_arc", unique=True),
        {"comment": "The line graph: each legal move from one arc to the next, with the paper's features."},
    )

    id: Mapped[int] = _id("Kept in a newer map while both arcs are; never reused.")
    from_arc: Mapped[int] = mapped_column(comment="The arc it leaves.")
    to_arc: Mapped[int] = mapped_column(comment="The arc it enters.")
    angle: Mapped[float] = mapped_column(REAL, comment="Degrees turned: right is positive, a U-turn 180.")
    duration: Mapped[float] = mapped_column(comment="Seconds along from_arc.")
    distance: Mapped[float] = mapped_column(comment="Metres along from_arc.")
    motorway: Mapped[float] = mapped_column(comment="Those metres, on a motorway or trunk road.")
    rural: Mapped[float] = mapped_column(comment="Those metres, on a primary, secondary or tertiary road.")
    other_road: Mapped[float] = mapped_column(comment="Those metres, on any other road.")
    left_turn: Mapped[int] = _count("1 if it turns over 45 degrees left where there is a choice of road.")
    right_turn: Mapped[int] = _count("1 if it turns over 45 degrees right where there is a choice of road.")
    u_turn: Mapped[int] = _count("1 if it goes back along the same road.")
    traffic_obstacle: Mapped[int] = _count("Obstacles along from_arc and at the vertex.")
    traffic_signal: Mapped[int] = _count("Signals along from_arc and at the vertex.")
    bridge: Mapped[int] = _count("1 if it enters a bridge.")
    tunnel: Mapped[int] = _count("1 if it enters a tunnel.")
    enters_restricted: Mapped[bool] = _flag("Whether it enters a restricted road or passes such a barrier.")


class Restriction(Base):
    __tablename__ = "restriction"
    __table_args__ = ({"comment": "Turn restrictions, as sequences of arcs that no route may contain."},)

    arcs: Mapped[list[int]] = mapped_column(ARRAY(Integer), primary_key=True, comment="Two or more arcs.")
    osm_relation_id: Mapped[int | None] = mapped_column(BigInteger, comment="The relation that bans them.")


class State(Base):
    __tablename__ = "state"
    __table_args__ = ({"comment": "Extra search states: an arc, reached part way through a restriction via ways."},)

    id: Mapped[int] = _id("Never the id of an arc. A plain state has no row here, and its arc's id.")
    arc_id: Mapped[int] = mapped_column(comment="The arc that it is on.")
    arcs: Mapped[list[int]] = mapped_column(ARRAY(Integer), comment="The arcs last driven, up to arc_id.")


class StateExit(Base):
    __tablename__ = "state_exit"
    __table_args__ = ({"comment": "The transitions that leave an extra state."},)

    from_state: Mapped[int] = _id("The extra state.")
    turn_id: Mapped[int] = _id("The turn taken.")
    to_state: Mapped[int] = mapped_column(comment="The state reached, plain or extra.")


class Feature(Base):
    __tablename__ = "feature"
    __table_args__ = (
        CheckConstraint("scope IN ('arc', 'turn')", name="feature_scope"),
        {"comment": "What a preference weighs. Add a row to add a feature."},
    )

    name: Mapped[str] = mapped_column(primary_key=True, comment="Its name.")
    unit: Mapped[str] = mapped_column(comment="Its unit.")
    description: Mapped[str] = mapped_column(comment="What it measures.")
    scope: Mapped[str] = mapped_column(comment="arc: spread along an arc. turn: met at a turn.")
    expression: Mapped[str] = mapped_column(
        comment="Its value in SQL: over arc, or over turn, from_arc and to_arc. NULL counts as 0."
    )
    position: Mapped[int] = mapped_column(unique=True, comment="Its place in a feature vector.")
    in_paper: Mapped[bool] = _flag("Whether it is one of the paper's 12.")
    mean: Mapped[float] = mapped_column(
        server_default=text("0"), comment="Its mean per turn on the present map, which normalises it."
    )
