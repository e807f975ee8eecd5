"""The road network and its line graph."""

import sqlalchemy as sa
from alembic import op
from geoalchemy2 import Geometry
from sqlalchemy.dialects import postgresql

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "arc",
        sa.Column(
            "id",
            sa.Integer(),
            autoincrement=False,
            nullable=False,
            comment="Kept in a newer map while the arc keeps its line; never reused.",
        ),
        sa.Column("source", sa.Integer(), nullable=False, comment="The vertex it leaves."),
        sa.Column("target", sa.Integer(), nullable=False, comment="The vertex it reaches."),
        sa.Column("twin", sa.Integer(), nullable=True, comment="The same road's opposite arc; NULL on a one-way."),
        sa.Column("osm_way_id", sa.BigInteger(), nullable=True, comment="Its OpenStreetMap way."),
        sa.Column(
            "fingerprint",
            sa.BigInteger(),
            nullable=True,
            comment="A hash of its place, by which a newer map recognises it.",
        ),
        sa.Column("length_m", sa.Double(), nullable=False, comment="Its length in metres."),
        sa.Column("duration_s", sa.Double(), nullable=False, comment="Seconds to drive it, by the map's speeds."),
        sa.Column("start_heading", sa.REAL(), nullable=True, comment="Compass degrees as it starts."),
        sa.Column("end_heading", sa.REAL(), nullable=True, comment="Compass degrees as it ends."),
        sa.Column("lanes", sa.SmallInteger(), nullable=True, comment="Lanes in this direction, if known."),
        sa.Column(
            "traffic_obstacles",
            sa.SmallInteger(),
            server_default=sa.text("0"),
            nullable=False,
            comment="Obstacles along it and at its target.",
        ),
        sa.Column(
            "traffic_signals",
            sa.SmallInteger(),
            server_default=sa.text("0"),
            nullable=False,
            comment="Signals that face it, along it and at its target.",
        ),
        sa.Column("forward", sa.Boolean(), nullable=False, comment="Whether it runs the way its way or edge is drawn."),
        sa.Column(
            "roundabout",
            sa.Boolean(),
            server_default=sa.text("false"),
            nullable=False,
            comment="Whether it is part of a roundabout.",
        ),
        sa.Column(
            "restricted",
            sa.Boolean(),
            server_default=sa.text("false"),
            nullable=False,
            comment="Open only at a route's ends: private, destination and the like.",
        ),
        sa.Column(
            "ferry",
            sa.Boolean(),
            server_default=sa.text("false"),
            nullable=False,
            comment="Whether it is a ferry crossing.",
        ),
        sa.Column(
            "bridge",
            sa.Boolean(),
            server_default=sa.text("false"),
            nullable=False,
            comment="Whether it is on a bridge.",
        ),
        sa.Column(
            "tunnel",
            sa.Boolean(),
            server_default=sa.text("false"),
            nullable=False,
            comment="Whether it is in a tunnel.",
        ),
        sa.Column(
            "connected",
            sa.Boolean(),
            server_default=sa.text("true"),
            nullable=False,
            comment="Whether it lies in a large strongly connected component of the turn graph.",
        ),
        sa.Column("external_id", sa.Text(), nullable=True, comment="Its edge's id in an imported network."),
        sa.Column("name", sa.Text(), nullable=True, comment="The road's name, else its number."),
        sa.Column("road_class", sa.Text(), nullable=False, comment="An OpenStreetMap highway value, or ferry."),
        sa.Column(
            "tags",
            postgresql.JSONB(),
            server_default=sa.text("'{}'::jsonb"),
            nullable=False,
            comment="Its toll, lit, surface, maxspeed, service and ref tags.",
        ),
        sa.Column(
            "geom",
            Geometry(geometry_type="LINESTRING", srid=4326, spatial_index=False, nullable=False),
            nullable=False,
            comment="Its line, in driving direction.",
        ),
        sa.PrimaryKeyConstraint("id"),
        schema="prefdb",
        comment="One direction of a road between two vertices.",
    )
    op.create_index("arc_geom", "arc", ["geom"], unique=False, schema="prefdb", postgresql_using="gist")
    op.create_table(
        "feature",
        sa.Column("name", sa.Text(), nullable=False, comment="Its name."),
        sa.Column("unit", sa.Text(), nullable=False, comment="Its unit."),
        sa.Column("description", sa.Text(), nullable=False, comment="What it measures."),
        sa.Column("scope", sa.Text(), nullable=False, comment="arc: spread along an arc. turn: met at a turn."),
        sa.Column(
            "expression",
            sa.Text(),
            nullable=False,
            comment="Its value in SQL: over arc, or over turn, from_arc and to_arc. NULL counts as 0.",
        ),
        sa.Column("position", sa.Integer(), nullable=False, comment="Its place in a feature vector."),
        sa.Column(
            "in_paper",
            sa.Boolean(),
            server_default=sa.text("false"),
            nullable=False,
            comment="Whether it is one of the paper's 12.",
        ),
        sa.Column(
            "mean",
            sa.Double(),
            server_default=sa.text("0"),
            nullable=False,
            comment="Its mean per turn on the present map, which normalises it.",
        ),
        sa.CheckConstraint("scope IN ('arc', 'turn')", name="feature_scope"),
        sa.PrimaryKeyConstraint("name"),
        sa.UniqueConstraint("position"),
        schema="prefdb",
        comment="What a preference weighs. Add a row to add a feature.",
    )
    op.create_table(
        "map",
        sa.Column(
            "id", sa.Integer(), server_default=sa.text("1"), autoincrement=False, nullable=False, comment="Always 1."
        ),
        sa.Column("source", sa.Text(), nullable=False, comment="The file or table that it came from."),
        sa.Column("timezone", sa.Text(), nullable=False, comment="The IANA zone of its local time."),
        sa.Column(
            "is_demo",
            sa.Boolean(),
            server_default=sa.text("false"),
            nullable=False,
            comment="Whether it belongs to the demo.",
        ),
        sa.Column(
            "bounds",
            Geometry(geometry_type="POLYGON", srid=4326, spatial_index=False, nullable=False),
            nullable=False,
            comment="The box around its roads.",
        ),
        sa.Column(
            "imported_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
            comment="When it was imported.",
        ),
        sa.CheckConstraint("id = 1", name="map_has_one_row"),
        sa.PrimaryKeyConstraint("id"),
        schema="prefdb",
        comment="The imported map: one row, or none before an import.",
    )
    op.create_table(
        "restriction",
        sa.Column("arcs", postgresql.ARRAY(sa.Integer()), nullable=False, comment="Two or more arcs."),
        sa.Column("osm_relation_id", sa.BigInteger(), nullable=True, comment="The relation that bans them."),
        sa.PrimaryKeyConstraint("arcs"),
        schema="prefdb",
        comment="Turn restrictions, as sequences of arcs that no route may contain.",
    )
    op.create_table(
        "state",
        sa.Column(
            "id",
            sa.Integer(),
            autoincrement=False,
            nullable=False,
            comment="Never the id of an arc. A plain state has no row here, and its arc's id.",
        ),
        sa.Column("arc_id", sa.Integer(), nullable=False, comment="The arc that it is on."),
        sa.Column(
            "arcs", postgresql.ARRAY(sa.Integer()), nullable=False, comment="The arcs last driven, up to arc_id."
        ),
        sa.PrimaryKeyConstraint("id"),
        schema="prefdb",
        comment="Extra search states: an arc, reached part way through a restriction via ways.",
    )
    op.create_table(
        "state_exit",
        sa.Column("from_state", sa.Integer(), autoincrement=False, nullable=False, comment="The extra state."),
        sa.Column("turn_id", sa.Integer(), autoincrement=False, nullable=False, comment="The turn taken."),
        sa.Column("to_state", sa.Integer(), nullable=False, comment="The state reached, plain or extra."),
        sa.PrimaryKeyConstraint("from_state", "turn_id"),
        schema="prefdb",
        comment="The transitions that leave an extra state.",
    )
    op.create_table(
        "turn",
        sa.Column(
            "id",
            sa.Integer(),
            autoincrement=False,
            nullable=False,
            comment="Kept in a newer map while both arcs are; never reused.",
        ),
        sa.Column("from_arc", sa.Integer(), nullable=False, comment="The arc it leaves."),
        sa.Column("to_arc", sa.Integer(), nullable=False, comment="The arc it enters."),
        sa.Column("angle", sa.REAL(), nullable=False, comment="Degrees turned: right is positive, a U-turn 180."),
        sa.Column("duration", sa.Double(), nullable=False, comment="Seconds along from_arc."),
        sa.Column("distance", sa.Double(), nullable=False, comment="Metres along from_arc."),
        sa.Column("motorway", sa.Double(), nullable=False, comment="Those metres, on a motorway or trunk road."),
        sa.Column(
            "rural", sa.Double(), nullable=False, comment="Those metres, on a primary, secondary or tertiary road."
        ),
        sa.Column("other_road", sa.Double(), nullable=False, comment="Those metres, on any other road."),
        sa.Column(
            "left_turn",
            sa.SmallInteger(),
            server_default=sa.text("0"),
            nullable=False,
            comment="1 if it turns over 45 degrees left where there is a choice of road.",
        ),
        sa.Column(
            "right_turn",
            sa.SmallInteger(),
            server_default=sa.text("0"),
            nullable=False,
            comment="1 if it turns over 45 degrees right where there is a choice of road.",
        ),
        sa.Column(
            "u_turn",
            sa.SmallInteger(),
            server_default=sa.text("0"),
            nullable=False,
            comment="1 if it goes back along the same road.",
        ),
        sa.Column(
            "traffic_obstacle",
            sa.SmallInteger(),
            server_default=sa.text("0"),
            nullable=False,
            comment="Obstacles along from_arc and at the vertex.",
        ),
        sa.Column(
            "traffic_signal",
            sa.SmallInteger(),
            server_default=sa.text("0"),
            nullable=False,
            comment="Signals along from_arc and at the vertex.",
        ),
        sa.Column(
            "bridge", sa.SmallInteger(), server_default=sa.text("0"), nullable=False, comment="1 if it enters a bridge."
        ),
        sa.Column(
            "tunnel", sa.SmallInteger(), server_default=sa.text("0"), nullable=False, comment="1 if it enters a tunnel."
        ),
        sa.Column(
            "enters_restricted",
            sa.Boolean(),
            server_default=sa.text("false"),
            nullable=False,
            comment="Whether it enters a restricted road or passes such a barrier.",
        ),
        sa.PrimaryKeyConstraint("id"),
        schema="prefdb",
        comment="The line graph: each legal move from one arc to the next, with the paper's features.",
    )
    op.create_index("turn_arcs", "turn", ["from_arc", "to_arc"], unique=True, schema="prefdb")
    op.create_table(
        "vertex",
        sa.Column(
            "id",
            sa.Integer(),
            autoincrement=False,
            nullable=False,
            comment="Kept in a newer map while the vertex stays in its place; never reused.",
        ),
        sa.Column("osm_node_id", sa.BigInteger(), nullable=True, comment="Its OpenStreetMap node."),
        sa.Column("external_id", sa.Text(), nullable=True, comment="Its id in an imported network."),
        sa.Column(
            "blocked",
            sa.Boolean(),
            server_default=sa.text("false"),
            nullable=False,
            comment="A barrier here stops cars: they can only turn back.",
        ),
        sa.Column(
            "restricted",
            sa.Boolean(),
            server_default=sa.text("false"),
            nullable=False,
            comment="A barrier here lets only those with business beyond it through.",
        ),
        sa.Column(
            "fingerprint",
            sa.BigInteger(),
            nullable=True,
            comment="A hash of its place, by which a newer map recognises it.",
        ),
        sa.Column(
            "geom",
            Geometry(geometry_type="POINT", srid=4326, spatial_index=False, nullable=False),
            nullable=False,
            comment="Its place.",
        ),
        sa.PrimaryKeyConstraint("id"),
        schema="prefdb",
        comment="Junctions, barriers and the ends of roads.",
    )
    # Beyond the models: the sequences of ids, and the paper's features.
    for table in ("vertex", "arc", "turn"):
        op.execute(f"CREATE SEQUENCE prefdb.{table}_ids AS integer")
    op.execute("""
        INSERT INTO prefdb.feature (position, name, unit, scope, expression, description, in_paper)
        SELECT *, true FROM (VALUES
            (0, 'duration', 's', 'arc', 'arc.duration_s', 'Driving time'),
            (1, 'distance', 'm', 'arc', 'arc.length_m', 'Distance'),
            (2, 'motorway', 'm', 'arc', 'prefdb._metres_on(''motorway'', arc.road_class, arc.length_m)',
                'Distance on motorways and trunk roads'),
            (3, 'rural', 'm', 'arc', 'prefdb._metres_on(''rural'', arc.road_class, arc.length_m)',
                'Distance on primary, secondary and tertiary roads'),
            (4, 'other_road', 'm', 'arc', 'prefdb._metres_on(''other_road'', arc.road_class, arc.length_m)',
                'Distance on other roads'),
            (5, 'left_turn', 'count', 'turn', 'turn.left_turn', 'Left turns'),
            (6, 'right_turn', 'count', 'turn', 'turn.right_turn', 'Right turns'),
            (7, 'u_turn', 'count', 'turn', 'turn.u_turn', 'U-turns'),
            (8, 'traffic_obstacle', 'count', 'turn', 'turn.traffic_obstacle',
                'Traffic calming, gates, toll booths, level crossings, stop and give-way signs'),
            (9, 'traffic_signal', 'count', 'turn', 'turn.traffic_signal', 'Signals and signalled crossings'),
            (10, 'bridge', 'count', 'turn', 'turn.bridge', 'Bridges'),
            (11, 'tunnel', 'count', 'turn', 'turn.tunnel', 'Tunnels')
        ) AS paper""")
