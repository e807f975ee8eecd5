"""One thin module for each command; the work is done elsewhere."""
