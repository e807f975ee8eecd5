"""Measures that the driver shares with the server's code."""

METRES_PER_DEGREE = 111_195.0
INTERVAL_S = 900
INTERVALS = 86_400 // INTERVAL_S  # in a day, from local midnight
