"""A binary heap in two arrays, whose size the caller keeps. An item may be in it more than once."""

from numba import uint64

from prefdb_pl.kernels.jit import U32, Real, leaf


@leaf
def push(keys: Real, items: U32, size: int, key: float, item: int) -> int:
    """Returns the new size. The caller makes sure that there is room."""
    place = uint64(size)
    while place:
        parent = (place - uint64(1)) >> uint64(1)
        if keys[parent] <= key:
            break
        keys[place], items[place] = keys[parent], items[parent]
        place = parent
    keys[place], items[place] = key, item
    return size + 1


@leaf
def pop(keys: Real, items: U32, size: int) -> int:
    """Remove the least entry, which is at place 0. Returns the new size."""
    last, one = uint64(size - 1), uint64(1)
    key, place, child = keys[last], uint64(0), one
    while child < last:
        child += uint64(keys[child + one] < keys[child])
        if key <= keys[child]:
            break
        keys[place], items[place] = keys[child], items[child]
        place, child = child, child + child + one
    keys[place], items[place] = key, items[last]
    return size - 1
