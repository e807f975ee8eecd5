"""Getting trips into the database."""
