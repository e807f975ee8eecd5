"""The one kind of failure that users are meant to see."""


class PrefdbError(Exception):
    """A failure whose message names the cause and the fix."""
