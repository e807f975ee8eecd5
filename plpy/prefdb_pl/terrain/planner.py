"""Cheapest routes over an area under one set of conditions."""

import copy
import itertools
import mmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prefdb_pl import db
from prefdb_pl.kernels import terrain_search as search
from prefdb_pl.kernels.jit import frozen
from prefdb_pl.kernels.terrain_cost import KIND, Ground, Y, straighten, trace
from prefdb_pl.terrain.area import Points
from prefdb_pl.terrain.costs import Costs

Pieces = NDArray[np.float64]  # a row for each cell that a line crosses; terrain_cost names the columns
AVOIDED = 255  # the mark of a cell that no route may touch
_NO_PIECES = np.empty((0, Y + 1))
_KEPT_CELLS = 4 << 20  # working memory that has covered more than this goes back to the system
_PAGE_CELLS = 1024


def untouched(count: int, dtype: Any) -> NDArray[Any]:
    """Zeros that take memory a page at a time, as they are written."""
    return np.frombuffer(mmap.mmap(-1, count * np.dtype(dtype).itemsize, flags=mmap.MAP_PRIVATE), dtype)


class _Memory:
    """What the searches from both ends work in, kept between routes while it is small."""

    idle: "_Memory | None" = None

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape, self.covered, cells = shape, 0, shape[0] * shape[1]
        move = untouched(cells, np.uint8)
        self.ends = [
            search.Search(
                score=untouched(cells, np.uint32),
                move=move,
                entries=untouched(3 * (search.BUCKETS + 32 * search.BATCH), np.uint32),
                tails=np.zeros(search.BUCKETS, np.uint32),
                counters=np.zeros(search.MEETING + 1, np.int64),
                batch=np.empty(3 * search.BATCH, np.uint32),
                tries=np.empty(search.BATCH + 1, np.uint32),
                offers=np.empty(2 * (16 * search.BATCH + 1), np.uint32),
                backward=backward,
            )
            for backward in (False, True)
        ]

    @classmethod
    def borrow(cls, shape: tuple[int, ...]) -> "_Memory":
        """A cancelled search never gives it back, so no later one finds it dirty."""
        memory, cls.idle = cls.idle, None
        return memory if memory and memory.shape == shape else cls(shape)

    def grow(self) -> None:
        self.ends = [end._replace(entries=np.pad(end.entries, (0, len(end.entries)))) for end in self.ends]

    def give_back(self) -> None:
        for end in self.ends:
            left, top, right, bottom = end.counters[search.LEFT : search.BOTTOM + 1].tolist()
            self.covered += (bottom - top + 5) * (right - left + _PAGE_CELLS)
            if min(self.covered, len(end.score)) > _KEPT_CELLS:
                return
            end.score.reshape(self.shape)[top - 2 : bottom + 3, left - 2 : right + 3] = 0
            end.entries[: 3 * search.BUCKETS] = end.tails[:] = end.counters[:] = 0
        _Memory.idle = self


class Planner:
    def __init__(self, costs: Costs, by_slope: NDArray[Any], by_form: NDArray[Any] | None = None) -> None:
        self.costs, self.area, arrays = costs, costs.area, costs.area.arrays
        self.by_slope, by_form = by_slope, costs.by_form if by_form is None else by_form
        slopes = by_slope if arrays["elevation"].size else by_slope[:, by_slope.shape[1] // 2]
        self.cheapest = float(slopes.min() * by_form[costs.forms].min()) * (1 - 1e-6)
        self.moves = search.Moves(frozen(arrays["metres"]), frozen(arrays["towards"]), frozen(arrays["floor"]))
        self.ground = Ground(
            cells=frozen(costs.cells.view(np.uint32).reshape(-1)),
            width=self.area.shape[1],
            frames=frozen(arrays["frames"]),
            by_slope=frozen(by_slope.reshape(-1), np.float32),
            by_form=frozen(by_form, np.float32),
            marks=frozen(np.empty(0, np.uint8)),
            tolls=frozen(np.empty(0, np.float32)),
        )

    def new_marks(self) -> NDArray[np.uint8]:
        return untouched(len(self.ground.cells), np.uint8).reshape(self.area.shape)

    def marked(self, marks: NDArray[np.uint8], tolls: Any = 1) -> "Planner":
        """A planner that multiplies a cell's cost by its mark's toll. It follows later changes to the marks."""
        other, by_mark = copy.copy(self), np.full(256, tolls, np.float32)
        by_mark[AVOIDED] = np.inf
        other.ground = self.ground._replace(marks=frozen(marks.reshape(-1)), tolls=frozen(by_mark))
        return other

    def kinds(self, cells: NDArray[np.int64]) -> NDArray[np.uint8]:
        return self.costs.cells.reshape(-1, 4)[cells, KIND]

    def blocked(self, cells: NDArray[np.int64]) -> NDArray[np.bool_]:
        impassable = self.costs.impassable[self.kinds(cells)]
        return impassable | (self.ground.marks[cells] == AVOIDED) if len(self.ground.marks) else impassable

    def route(self, stops: Points) -> Points | None:
        """The cheapest way over the grid through stops that are not blocked, straightened where that is no dearer."""
        legs = [stops[:1]]
        for start, end in itertools.pairwise(stops):
            cells = self._cells(*self.area.cells_at(np.array([start, end])).tolist())
            if cells is None:
                return None
            legs.append(self._straight(np.vstack([start, self.area.centres(cells), end]))[1:])
        return np.vstack(legs)

    def pieces(self, line: Points) -> Pieces:
        pieces = np.empty((int(np.abs(np.diff(line.astype(np.int64), axis=0)).sum()) + len(line), Y + 1))
        return pieces[: trace(self.ground, np.ascontiguousarray(line), pieces)]

    def _cells(self, origin: int, goal: int) -> NDArray[np.int64] | None:
        memory, outcome = _Memory.borrow(self.area.shape), search.PAUSED
        while outcome in (search.PAUSED, search.FULL):
            db.allow_cancel()
            if outcome == search.FULL:
                memory.grow()
            forward, backward = memory.ends
            outcome = search.advance(self.ground, self.moves, forward, backward, origin, goal, self.cheapest)
        cells = None
        if outcome == search.FOUND:
            first, second = (self._retrace(end) for end in memory.ends)
            cells = np.concatenate([first[::-1], second[1:]])
        memory.give_back()
        return cells

    def _retrace(self, end: search.Search, room: int = 1024) -> NDArray[np.int64]:
        cells = np.empty(room, np.int64)
        count = search.retrace(end, self.ground.width, cells)
        return cells[:count] if count <= room else self._retrace(end, count)

    def _straight(self, line: Points) -> Points:
        for _ in range(2):  # the second pass looks past the corners where the first gave up
            kept = np.empty(len(line), np.int64)
            line = line[kept[: straighten(self.ground, line, np.empty(len(line)), kept, _NO_PIECES)]]
        return line
