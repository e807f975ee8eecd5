"""Named arrays as one run of bytes: a JSON header, then each array on a 64-byte boundary."""

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
_ALIGNMENT = 64


def pieces(arrays: Mapping[str, NDArray[Any]]) -> Iterator[bytes | memoryview]:
    header = json.dumps([(name, array.dtype.str, array.shape) for name, array in arrays.items()]).encode()
    flat = (np.ascontiguousarray(array).reshape(-1).view(np.uint8).data for array in arrays.values())
    for piece in (memoryview(len(header).to_bytes(8, "little") + header), *flat):
        yield piece
        yield bytes(-len(piece) % _ALIGNMENT)


def unpack(buffer: Any) -> Arrays:
    """Read-only views into the buffer. NumPy refuses a short buffer, and types that hold objects."""
    end = 8 + int.from_bytes(buffer[:8], "little")
    arrays = {}
    for name, dtype, shape in json.loads(bytes(buffer[8:end])):
        start = end + -end % _ALIGNMENT
        arrays[name] = np.frombuffer(buffer, dtype, math.prod(shape), start).reshape(shape)
        end = start + arrays[name].nbytes
    return arrays
