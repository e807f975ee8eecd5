"""Routes learned from GPS trips, served in SQL."""
