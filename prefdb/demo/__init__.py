"""A generated town and simulated drivers."""
