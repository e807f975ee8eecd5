"""The database's half of learning: whatever needs the graph."""
