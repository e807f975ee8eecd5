"""Progress and notices, on standard error."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import track as _track

T = TypeVar("T")
_console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


def say(message: str) -> None:
    _console.print(message)


@contextmanager
def step(message: str) -> Iterator[None]:
    """Name a step of unknown length, and keep a spinner turning on a terminal while it runs."""
    say(message)
    with _console.status(""):
        yield


def track(items: Iterable[T], message: str | None, total: int | None = None) -> Iterable[T]:
    """Name a step and show a bar on a terminal while its items go by."""
    if message:
        say(message)
    return _track(items, "", total=total, console=_console, transient=True, disable=not _console.is_terminal)
