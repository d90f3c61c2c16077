"""What the sweep asks of a runner, and what a block of seeds gives back."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from rlbench.arrays import Floats, Ints
from rlbench.envs.model import Problem
from rlbench.errors import InputError
from rlbench.sources import digest

MAX_POINTS = 10_000_000


class Status(IntEnum):
    OK = 0
    DIVERGED = 1
    FAILED = 2


@dataclass(frozen=True)
class Block:
    """The runs of one setting on some seeds."""

    seeds: Ints
    status: Ints  # [seed], a Status
    scores: Floats  # [seed, score], in the order of Layout.scores
    curve_sums: Floats  # sums.of(curves [seed, metric * point]), see sums.py
    value_sums: Floats  # sums.of(final values [seed, entry]), entries as in Layout.entries
    late_extremes: Floats  # [metric, 2]: the least and the most that came late in any run
    history: Floats | None  # [seed, metric, point], when asked for
    weights: Mapping[str, NDArray[np.float32]] = field(default_factory=dict)  # each [seed, ...]
    error: str = ""  # why its runs failed
    witness: str = ""  # of its first run, which a rerun must repeat for the block to be reused


def witness_of(*results: NDArray[Any]) -> str:
    return digest(*(np.nan_to_num(result).tobytes() for result in results))


@dataclass(frozen=True)
class Entries:
    """The rows that a setting has in values.csv."""

    states: NDArray[np.object_]
    actions: NDArray[np.object_] | None  # None for state values
    exact: Floats  # NaN where unknown


@dataclass(frozen=True)
class Layout:
    """The names and positions of the numbers in a setting's blocks."""

    axis: str  # "episode" or "step"
    points: Ints  # where the curves are recorded
    metrics: tuple[str, ...]
    scores: tuple[str, ...]  # the columns of runs.csv
    entries: Entries | None
    shares: tuple[str, ...] = ()  # metrics and scores that are 0 or 1
    partial: tuple[str, ...] = ()  # scores that only some runs have, NaN for the others
    truth: tuple[tuple[str, str, float], ...] = ()  # (metric, label, value): exact lines to draw
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # of metrics
    has_variance: bool = True  # False where it is infinite, or lies in runs too rare to be seen
    are_episodes: bool = False  # whether its metrics are each one episode's, and so noisy


class Trial(NamedTuple):
    """What a learner makes of some fixed experience."""

    outcome: Callable[[int], Floats]  # from a seed for the learner's own draws
    tolerance: float
    may_draw: bool = True
    follows: str = ""  # a trial that makes this one needless, if its outcome is always the same
    is_by_seed: bool = (
        False  # whether the outcomes of the first seeds are kept, not the likely ones
    )


class Runner(Protocol):
    """Runs one setting. Making one validates it, and raises InputError before any work."""

    problem: Problem
    layout: Layout
    stack: int | None  # most seeds to give `run` at once; None sizes blocks by their timing

    @property
    def releases_gil(self) -> bool:
        """Whether threads suffice. Otherwise large jobs go to processes."""

    def run(self, seeds: Ints, raw: bool) -> Block:
        """Each seed's numbers depend on the setting and that seed alone."""

    @property
    def learner(self) -> tuple[Hashable, Hashable]:
        """Its function, and the values of any keys that its trials take from the setting."""

    def trials(self) -> Mapping[str, Trial]:
        """Fixed experience that shows its update rule."""


Keys = Mapping[str, Any]  # a setting's validated values, by key


@lru_cache(maxsize=64)
def recorded_points(first: int, last: int, every: int | None) -> Ints:
    """Where curves are recorded: both ends, and by default at most about 1,000 points between."""
    every = every or max(1, -(-last // 1000))
    if last // every > MAX_POINTS:
        raise InputError(f"A curve may have {MAX_POINTS:,} points. Raise record_every.")
    between = np.arange(every * (first // every + 1), last, every)
    return np.concatenate([[first], between, [last]] if last > first else [[first]])
