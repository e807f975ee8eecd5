"""Lists of lists, as flat arrays."""

import numpy as np

from prefdb_pl.kernels.jit import I64, U32, kernel, step


@kernel
def group(keys: I64, count: int) -> tuple[U32, U32]:
    """The items with key k are `order[first[k] : first[k + 1]]`, in their given order."""
    first = np.zeros(count + 2, np.uint32)
    for key in keys:
        first[key + 2] += 1
    for key in range(count):
        first[key + 2] += first[key + 1]
    order = np.empty(len(keys), np.uint32)
    for item, key in enumerate(keys):
        order[first[key + 1]] = item
        first[key + 1] += 1
    return first[:-1], order


@step
def with_room(array: U32, size: int) -> U32:
    """The array, or a copy with room for `size` items."""
    if size <= len(array):
        return array
    longer = np.empty(2 * size, array.dtype)
    for place in range(len(array)):
        longer[place] = array[place]
    return longer
