"""Arrays to and from the server's code, as NumPy's .npz, which is read without unpickling."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prefdb.database import Connection


def encode(**arrays: Any) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


def fetch(conn: Connection, call: str, *params: Any) -> dict[str, NDArray[Any]]:
    """The arrays that an SQL function returns."""
    [(payload,)] = conn.execute(f"SELECT {call}", params, binary=True).fetchall()
    return dict(np.load(io.BytesIO(payload), allow_pickle=False))
