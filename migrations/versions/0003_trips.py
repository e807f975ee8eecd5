"""Tracks as they were recorded, the trips cut from them, and the conditions they were driven in."""

import sqlalchemy as sa
from alembic import op
from geoalchemy2 import Geometry
from sqlalchemy.dialects import postgresql

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "arc_speed",
        sa.Column("arc_id", sa.Integer(), autoincrement=False, nullable=False, comment="The arc."),
        sa.Column("speed_id", sa.Integer(), nullable=False, comment="The row of speed."),
        sa.Column(
            "step", sa.Text(), nullable=False, comment="How it was found: id, spatial, reverse_spatial or neighbour."
        ),
        sa.PrimaryKeyConstraint("arc_id"),
        schema="prefdb",
        comment="Which road of the speed map each arc takes its speeds from.",
    )
    op.create_table(
        "closure",
        sa.Column("id", sa.Integer(), sa.Identity(always=False), nullable=False, comment="Its number."),
        sa.Column(
            "geom",
            Geometry(dimension=2, spatial_index=False),
            nullable=True,
            comment="Closes every road that it touches. Any SRID; stored as 4326.",
        ),
        sa.Column("osm_way_id", sa.BigInteger(), nullable=True, comment="Closes a way, in both directions."),
        sa.Column("arc_id", sa.Integer(), nullable=True, comment="Closes one direction of one road."),
        sa.Column(
            "starts_at", sa.DateTime(timezone=True), nullable=True, comment="When it begins; NULL if it already has."
        ),
        sa.Column("ends_at", sa.DateTime(timezone=True), nullable=True, comment="When it ends; NULL if it does not."),
        sa.Column("reason", sa.Text(), nullable=True, comment="A note."),
        sa.Column("arcs", postgresql.ARRAY(sa.Integer()), nullable=True, comment="The arcs closed; filled in for you."),
        sa.CheckConstraint("num_nonnulls(geom, osm_way_id, arc_id) > 0", name="closure_names_a_road"),
        sa.CheckConstraint("starts_at < ends_at", name="closure_period"),
        sa.PrimaryKeyConstraint("id"),
        schema="prefdb",
        comment="Roads that no route departing in a period may use. Insert a row to close one.",
    )
    op.create_table(
        "simulated_preference",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False, comment="The preference's number."),
        sa.Column("feature", sa.Text(), nullable=False, comment="The feature's name."),
        sa.Column("weight", sa.Double(), nullable=False, comment="Its cost for each raw unit of the feature."),
        sa.PrimaryKeyConstraint("id", "feature"),
        schema="prefdb",
        comment="The known preferences behind simulated trips.",
    )
    op.create_table(
        "skipped_row",
        sa.Column("source", sa.Text(), nullable=False, comment="The file, table or query."),
        sa.Column("row", sa.BigInteger(), nullable=False, comment="As a spreadsheet numbers it; 0 is the whole file."),
        sa.Column("reason", sa.Text(), nullable=False, comment="Why it was left out."),
        sa.PrimaryKeyConstraint("source", "row", "reason"),
        schema="prefdb",
        comment="Rows that the latest import of each file could not use.",
    )
    op.create_table(
        "speed",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False, comment="The road's number."),
        sa.Column("osm_way_id", sa.BigInteger(), nullable=True, comment="Its way, in the map it was made for."),
        sa.Column("direction", sa.SmallInteger(), nullable=False, comment="1 as drawn, -1 against, 0 both."),
        sa.Column(
            "speed_kmh",
            postgresql.ARRAY(sa.REAL()),
            nullable=False,
            comment="For the 96 intervals from local midnight.",
        ),
        sa.Column("geom", Geometry(srid=4326, spatial_index=False), nullable=True, comment="Its line."),
        sa.PrimaryKeyConstraint("id"),
        schema="prefdb",
        comment="The imported speed map, kept so that it can be attached to a newer map.",
    )
    op.create_index("speed_geom", "speed", ["geom"], unique=False, schema="prefdb", postgresql_using="gist")
    op.create_table(
        "track",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False, comment="Its number."),
        sa.Column("key", sa.LargeBinary(), nullable=False, comment="A hash by which the same track is known again."),
        sa.Column("external_id", sa.Text(), nullable=True, comment="Its id in the file."),
        sa.Column("driver", sa.Text(), nullable=True, comment="Who drove it."),
        sa.Column("fixes", sa.Integer(), nullable=False, comment="How many fixes it has."),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=True, comment="Its first known time."),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=True, comment="Its last known time."),
        sa.Column(
            "is_demo",
            sa.Boolean(),
            server_default=sa.text("false"),
            nullable=False,
            comment="Whether it is the demo's.",
        ),
        sa.Column(
            "imported_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
            comment="When it was stored.",
        ),
        sa.Column(
            "edges",
            postgresql.ARRAY(sa.Text()),
            nullable=True,
            comment="For a route imported as already matched, its edges' external ids.",
        ),
        sa.Column(
            "twkb",
            sa.LargeBinary(),
            nullable=True,
            comment="Its fixes as TWKB, to a centimetre and a millisecond. Read them as track.geom or from fix.",
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("key"),
        schema="prefdb",
        comment="Raw fixes as they were imported. Matching cuts each track into trips.",
    )
    op.create_index("track_driver", "track", ["driver"], unique=False, schema="prefdb")
    op.create_table(
        "weather",
        sa.Column("time", sa.DateTime(timezone=True), nullable=False, comment="The start of the period."),
        sa.Column("until", sa.DateTime(timezone=True), nullable=False, comment="Its end."),
        sa.Column("temperature_c", sa.REAL(), nullable=True, comment="Degrees Celsius."),
        sa.Column("precipitation_mm", sa.REAL(), nullable=True, comment="Millimetres in the period."),
        sa.Column("weather", sa.Text(), nullable=True, comment="clear, rain, snow or fog."),
        sa.CheckConstraint("until > time AND until - time <= interval '25 hours'", name="weather_period"),
        sa.CheckConstraint("weather IN ('clear', 'rain', 'snow', 'fog')", name="weather_kind"),
        sa.PrimaryKeyConstraint("time", "until"),
        schema="prefdb",
        comment="The weather by hour or day. Where periods overlap, the shortest counts.",
    )
    op.create_table(
        "pending_track",
        sa.Column("track_id", sa.BigInteger(), nullable=False, comment="The track."),
        sa.ForeignKeyConstraint(["track_id"], ["prefdb.track.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("track_id"),
        schema="prefdb",
        comment="The tracks that await matching. The next import matches them.",
    )
    op.create_table(
        "trip",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False, comment="Kept in a newer map."),
        sa.Column("track_id", sa.BigInteger(), nullable=True, comment="Its track; NULL if simulated."),
        sa.Column("part", sa.Integer(), nullable=True, comment="Its place among the trips of its track, from 1."),
        sa.Column("first_fix", sa.Integer(), nullable=True, comment="Where it starts in its track, from 1."),
        sa.Column("last_fix", sa.Integer(), nullable=True, comment="Where it ends in its track."),
        sa.Column("external_id", sa.Text(), nullable=True, comment="Its track's id in the file."),
        sa.Column("driver", sa.Text(), nullable=True, comment="Who drove it."),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=True, comment="When it began."),
        sa.Column("duration_s", sa.Double(), nullable=True, comment="Seconds from its first fix to its last."),
        sa.Column("length_m", sa.Double(), nullable=True, comment="Metres along its matched route, else its fixes."),
        sa.Column(
            "status",
            sa.Text(),
            nullable=False,
            comment="matched, pending, or why it is not used: too_few_fixes, too_short (under 500 m), too_brief (under 3 minutes), off_map, unmatched.",
        ),
        sa.Column(
            "matched_share",
            sa.REAL(),
            nullable=True,
            comment="The share of its fixes that its unbroken route explains; 0.9 makes it matched.",
        ),
        sa.Column(
            "simulated",
            sa.Boolean(),
            server_default=sa.text("false"),
            nullable=False,
            comment="Made by prefdb simulate.",
        ),
        sa.Column(
            "true_preference",
            sa.Integer(),
            nullable=True,
            comment="If simulated, the simulated_preference it followed.",
        ),
        sa.Column("weather", sa.Text(), nullable=True, comment="If simulated, its weather; others' is looked up."),
        sa.Column(
            "origin",
            Geometry(geometry_type="POINT", srid=4326, spatial_index=False),
            nullable=True,
            comment="Its first fix.",
        ),
        sa.Column(
            "destination",
            Geometry(geometry_type="POINT", srid=4326, spatial_index=False),
            nullable=True,
            comment="Its last fix.",
        ),
        sa.Column(
            "geom",
            Geometry(geometry_type="LINESTRING", srid=4326, spatial_index=False),
            nullable=True,
            comment="Its matched route.",
        ),
        sa.ForeignKeyConstraint(["track_id"], ["prefdb.track.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        schema="prefdb",
        comment="One journey without a long stop. Only those with the status matched are learned from.",
    )
    op.create_index("trip_driver", "trip", ["driver"], unique=False, schema="prefdb")
    op.create_index(
        "trip_start",
        "trip",
        ["track_id", "started_at"],
        unique=True,
        schema="prefdb",
        postgresql_nulls_not_distinct=True,
        postgresql_where=sa.text("track_id IS NOT NULL"),
    )
    op.create_table(
        "trip_route",
        sa.Column("trip_id", sa.BigInteger(), nullable=False, comment="The trip."),
        sa.Column("arcs", postgresql.ARRAY(sa.Integer()), nullable=False, comment="The arcs, in driving order."),
        sa.Column("start_m", sa.REAL(), nullable=False, comment="Where it starts along the first arc."),
        sa.Column("end_m", sa.REAL(), nullable=False, comment="Where it ends along the last arc."),
        sa.Column("seconds", postgresql.ARRAY(sa.REAL()), nullable=True, comment="The time spent on each arc."),
        sa.ForeignKeyConstraint(["trip_id"], ["prefdb.trip.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("trip_id"),
        schema="prefdb",
        comment="The arcs of each trip's matched route.",
    )
