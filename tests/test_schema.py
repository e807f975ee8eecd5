from alembic import command
from alembic.config import Config

from prefdb import bundled, schema
from prefdb.database import value


def test_migrations_match_the_models(conn):
    conn.execute("SET search_path = public")
    with schema.engine(conn).begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(bundled.MIGRATIONS))
        command.check(config)  # raises on any difference


def test_installing_again_keeps_a_users_view(db, conn):
    conn.execute("CREATE VIEW public.mine AS SELECT prefdb._lonlat(ST_Point(1, 2)) AS geom")
    schema.install(db)
    assert value(conn, "SELECT ST_SRID(geom) FROM public.mine") == 4326
