"""What follows from a change of map."""

from prefdb.database import Connection, Database


def after_map_import(db: Database, conn: Connection) -> None:
    """Runs in the import's transaction."""
    conn.execute("ANALYZE vertex, arc, turn")
