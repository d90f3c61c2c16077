"""The finished blocks of one setting, gathered in whatever order they come."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from rlbench.arrays import Floats, Ints
from rlbench.engine import sums
from rlbench.engine.block import Block, Layout, Status
from rlbench.engine.quantities import split
from rlbench.families import quantity

Fetch = Callable[[], Block]


class Gathered:
    """Keeps sums and scores. A block's history, values and weights are fetched when wanted."""

    def __init__(self, layout: Layout, seeds: Ints) -> None:
        self.layout, self.seeds = layout, seeds
        self.is_done = np.zeros(len(seeds), bool)
        self.status = np.zeros(len(seeds), np.int8)
        self.scores = np.empty((len(seeds), len(layout.scores)))
        self.errors: dict[str, int] = {}  # message -> the first seed that failed with it
        self.late_extremes = np.tile([np.inf, -np.inf], (len(layout.metrics), 1))  # as in Block
        self.witness = ""  # of its first seed
        self.seconds = 0.0
        self._curve_sums: Floats | None = None
        self._value_sums: Floats | None = None
        self._fetches: list[Fetch] = []
        self._holder = np.full(len(seeds), -1, np.int32)  # index into _fetches

    def wants(self, seeds: Ints) -> bool:
        rows = np.minimum(np.searchsorted(self.seeds, seeds), len(self.seeds) - 1)
        return bool((self.seeds[rows] == seeds).all() and not self.is_done[rows].any())

    def add(self, block: Block, fetch: Fetch) -> None:
        rows = np.searchsorted(self.seeds, block.seeds)
        self.is_done[rows], self.status[rows], self.scores[rows] = True, block.status, block.scores
        if self._curve_sums is None or self._value_sums is None:
            self._curve_sums, self._value_sums = block.curve_sums.copy(), block.value_sums.copy()
        else:
            sums.merge(self._curve_sums, block.curve_sums)
            sums.merge(self._value_sums, block.value_sums)
        least, most = np.transpose([self.late_extremes, block.late_extremes])
        self.late_extremes = np.column_stack([least.min(axis=1), most.max(axis=1)])
        self.seconds += block.seconds
        if rows[0] == 0:
            self.witness = block.witness
        if block.error:
            seed = int(block.seeds[0])
            self.errors[block.error] = min(seed, self.errors.get(block.error, seed))
        if block.history is not None or block.weights:
            self._holder[rows] = len(self._fetches)
            self._fetches.append(fetch)

    @cached_property
    def curves(self) -> sums.Moments:
        """Over seeds, by metric and then point."""
        assert self._curve_sums is not None
        return sums.moments(self._curve_sums, len(self.seeds))

    @cached_property
    def values(self) -> sums.Moments:
        assert self._value_sums is not None
        return sums.moments(self._value_sums, len(self.seeds))

    @cached_property
    def points(self) -> Ints:
        """Those of the layout, up to where the last run stopped."""
        layout = self.layout
        if not layout.ends_at or self.errors:
            return layout.points
        end = int(self.scores[:, layout.scores.index(layout.ends_at)].max())
        return np.append(layout.points[layout.points < end], end)

    def limits(self, name: str) -> tuple[float, float]:
        """Of a metric or a score."""
        return self.layout.limits.get(split(name)[1], quantity(name).limits)

    def count(self, status: Status) -> int:
        return int(np.count_nonzero(self.status == status))

    def _stretches(self) -> Iterator[tuple[Block, Ints]]:
        """Blocks, with the rows to take from each, in the order of the seeds."""
        starts = [0, *np.flatnonzero(np.diff(self._holder)) + 1, len(self.seeds)]
        for start, stop in pairwise(starts):
            if self._holder[start] >= 0:
                block = self._fetches[self._holder[start]]()
                yield block, np.searchsorted(block.seeds, self.seeds[start:stop])

    def by_seed(self, part: Literal["history", "values"]) -> Iterator[tuple[Ints, Floats]]:
        """The seeds of each block that kept this part, and their rows of it."""
        for block, rows in self._stretches():
            if (kept := getattr(block, part)) is not None:
                yield block.seeds[rows], kept[rows]

    def weights(self) -> dict[str, NDArray[np.generic]]:
        """Each array of the final networks, by seed, and `seeds`. Empty if there are none."""
        parts = [
            {
                name: np.asarray(array)[rows]
                for name, array in {**block.weights, "seeds": block.seeds}.items()
            }
            for block, rows in (self._stretches() if self.layout.has_weights else ())
            if block.weights
        ]
        names = parts[0] if parts else ()
        weights = {name: np.concatenate([part[name] for part in parts]) for name in names}
        return {
            name: array for name, array in weights.items() if name != "legal" or not array.all()
        }


def failed_block(layout: Layout, seeds: Ints, error: str) -> Block:
    """Failed runs make their setting's means NaN, rather than drop out of them."""
    curve_size = len(layout.metrics) * len(layout.points)
    return Block(
        seeds=seeds,
        status=np.full(len(seeds), Status.FAILED),
        scores=np.full((len(seeds), len(layout.scores)), np.nan),
        curve_sums=sums.empty(curve_size) + np.nan,
        value_sums=sums.empty(len(layout.entries.exact) if layout.entries else 0) + np.nan,
        late_extremes=np.full((len(layout.metrics), 2), np.nan),
        history=None,
        error=error,
    )
