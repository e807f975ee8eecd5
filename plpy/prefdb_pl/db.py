"""Talking to PostgreSQL from inside it."""

import re
import struct
from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

import plpy

INVALID_PARAMETER = "22023"
NOT_READY = "55000"
UNDEFINED_OBJECT = "42704"
LIMIT_EXCEEDED = "54000"
DATA_CORRUPTED = "XX001"

NODATA = -1.0  # in `rasters`, it becomes NULL

_RASTER_WIDTH = 65_535
_FLOAT64_BAND = struct.pack("<Bd", 0x40 | 11, NODATA)
_DTYPES = {"bool": "?", "int4": "i4", "int8": "i8", "float4": "f4", "float8": "f8"}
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


def records(source: str, columns: Mapping[str, tuple[str, str]], *args: Any) -> NDArray[Any]:
    """Rows of numbers as a structured array, from `name: (SQL type, expression)` and a FROM clause."""
    row = " || ".join(f"{kind}send(({expression})::{kind})" for kind, expression in columns.values())
    return column(joined(row, source, *args), [(name, _DTYPES[kind]) for name, (kind, _) in columns.items()])


def joined(expression: str, source: str, *args: Any) -> bytes:
    """A bytea expression over the rows of a FROM clause, end to end in the clause's order."""
    return value(f"SELECT string_agg(bytes, '') FROM (SELECT {expression} AS bytes FROM {source}) rows", *args) or b""


def elements(array: str, source: str, dtype: Any, *args: Any) -> NDArray[Any]:
    """The elements of an integer[] or real[] column, end to end. On the wire each follows its length."""
    return column(joined(f"substr(array_send({array}), 21)", source, *args), dtype)[1::2]


def triples(rows: NDArray[Any]) -> bytes:
    """Rows of three numbers as a WKB LineString Z. A line needs two points, so a spare one comes first."""
    return struct.pack("<BII24x", 1, 1002, len(rows) + 1) + rows.astype("<f8", copy=False).tobytes()


def rasters(bands: NDArray[Any]) -> Iterator[tuple[slice, bytes]]:
    """Rows of numbers as WKB rasters one cell high, each with the columns that it holds.

    PostGIS unpacks those many times faster than PL/Python converts lists of numbers, which it does through text.
    """
    for piece in chunks(bands.shape[1], _RASTER_WIDTH):
        header = struct.pack("<BHH6diHH", 1, 0, len(bands), 1, 1, 0, 0, 0, 0, 0, piece.stop - piece.start, 1)
        yield piece, _FLOAT64_BAND.join([header, *(band.tobytes() for band in bands[:, piece].astype("<f8"))])


def warn(message: str, hint: str | None = None) -> None:
    plpy.warning(message, **({"hint": hint} if hint else {}))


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
