"""Arrays from and to the driver, as NumPy's .npz, which is read without unpickling."""

import io
from typing import Any

import numpy as np

from prefdb_pl.packing import Arrays


def decode(payload: bytes) -> Arrays:
    return dict(np.load(io.BytesIO(payload), allow_pickle=False))


def encode(arrays: dict[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()
