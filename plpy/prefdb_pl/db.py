"""Talking to PostgreSQL from inside it."""

import re
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

import plpy

INVALID_PARAMETER = "22023"
NOT_READY = "55000"
UNDEFINED_OBJECT = "42704"
LIMIT_EXCEEDED = "54000"
DATA_CORRUPTED = "XX001"

_plans: dict[str, Any] = {}


def query(text: str, *args: Any) -> Any:
    """Run a statement, prepared once. Each parameter takes the type of its first cast, as in `$1::int`."""
    if text not in _plans:
        kinds = [_type_of(text, number + 1) for number in range(len(args))]
        _plans[text] = plpy.prepare(text, kinds)
    return _plans[text].execute(args)


def _type_of(text: str, number: int) -> str:
    return re.findall(rf"\${number}::(\w+(?:\[\])?)", text)[0]


def value(text: str, *args: Any) -> Any:
    """The first column of the first row, or None."""
    result = query(text, *args)
    return next(iter(result[0].values())) if result else None


def column(packed: bytes | None, dtype: Any) -> NDArray[Any]:
    """Unpack `string_agg(int4send(x), '')` and its kin, which cross into Python far faster than rows."""
    return np.frombuffer(packed or b"", np.dtype(dtype).newbyteorder(">")).astype(dtype)


def allow_cancel() -> None:
    """Deliver a pending Ctrl-C or statement_timeout. Call it between pieces of long work."""
    query("SELECT 1")


def chunks(count: int, size: int) -> Iterator[slice]:
    """Slices that cover `count` items, with a chance to cancel between them."""
    for start in range(0, count, size):
        if start:
            allow_cancel()
        yield slice(start, min(start + size, count))


def fail(message: str, hint: str | None = None, sqlstate: str = INVALID_PARAMETER) -> NoReturn:
    plpy.error(message, sqlstate=sqlstate, **({"hint": hint} if hint else {}))
    raise AssertionError("plpy.error always raises")
