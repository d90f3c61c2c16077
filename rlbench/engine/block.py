"""What the sweep asks of a runner, and what a block of seeds gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlbench.arrays import Bools, Floats, Ints
from rlbench.engine import sums
from rlbench.engine.quantities import scores_of
from rlbench.envs.model import Problem
from rlbench.sources import digest

Keys = Mapping[str, Any]  # a setting's validated values, by key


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
    seconds: float = 0.0
    values: Floats | None = None  # [seed, entry], when the history is asked for


@dataclass(frozen=True)
class Entries:
    """The rows that a setting has in values.csv."""

    states: NDArray[np.object_]
    actions: NDArray[np.object_] | None  # None for state values
    exact: Floats  # NaN where unknown


@dataclass(frozen=True)
class Layout:
    """The names and positions of the numbers in a setting's blocks."""

    axis: str  # such as "episode" or "step"
    points: Ints  # where the curves are recorded
    metrics: tuple[str, ...]
    more_scores: tuple[str, ...] = ()  # besides those of the metrics
    entries: Entries | None = None
    truth: tuple[tuple[str, str, float], ...] = ()  # (metric, label, value): exact lines to draw
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # tighter than declared
    burn_in: int = 0
    has_variance: bool = (
        True  # False where it is 0 or infinite, or lies in runs too rare to be seen
    )
    has_weights: bool = False
    ends_at: str = ""  # if runs may stop early: the score that says where. Curves are held after it

    @cached_property
    def scores(self) -> tuple[str, ...]:
        """The columns of runs.csv."""
        return (*scores_of(*self.metrics), *self.more_scores)

    def block(
        self,
        seeds: Ints,
        curves: Floats,
        raw: bool,
        scores: Mapping[str, Floats] | None = None,
        values: Floats | None = None,
        is_sound: Bools | bool = True,
        late_extremes: Floats | None = None,
        weights: Mapping[str, NDArray[np.float32]] | None = None,
    ) -> Block:
        """From curves [seed, metric, point], and values [seed, entry].

        Where `scores` and `late_extremes` leave out a metric, its recorded points stand in.
        """
        scores, weights, last = dict(scores or {}), weights or {}, self.points[-1]
        values = np.empty((len(seeds), 0)) if values is None else values
        given = [] if late_extremes is None else list(late_extremes)
        # The last point always counts, even if it is the only one, before any learning.
        after_burn_in, late = (
            min(int(self.points.searchsorted(start, "right")), len(self.points) - 1)
            for start in (self.burn_in, last * 9 // 10)
        )
        with np.errstate(all="ignore"):
            for m, metric in enumerate(self.metrics):
                curve = curves[:, m]
                scores[f"final_{metric}"] = curve[:, -1]
                if f"mean_{metric}" not in scores:
                    scores[f"mean_{metric}"] = curve[:, after_burn_in:].mean(axis=1)
                    scores[f"late_{metric}"] = curve[:, late:].mean(axis=1)
                if m >= len(given):
                    tail = curve[:, late:]
                    given.append([tail.min(initial=np.inf), tail.max(initial=-np.inf)])
        table = np.column_stack([scores[name] for name in self.scores]).astype(float, copy=False)
        first_run = (table[:1], values[:1], *(array[:1] for array in weights.values()))
        return Block(
            seeds=seeds,
            status=np.where(np.broadcast_to(is_sound, len(seeds)), Status.OK, Status.DIVERGED),
            scores=table,
            curve_sums=sums.of(curves.reshape(len(seeds), curves.shape[1] * curves.shape[2])),
            value_sums=sums.of(values),
            late_extremes=np.reshape(given, (-1, 2)),
            history=curves if raw else None,
            values=values if raw else None,
            weights=weights,
            witness=digest(*(np.nan_to_num(part).tobytes() for part in first_run)),
        )


class Update(NamedTuple):
    """A row of updates.csv."""

    episode: int
    step: int
    table: str
    state: str
    action: str | None
    target: float
    error: float
    before: float
    after: float


class Trial(NamedTuple):
    """What a learner makes of some fixed experience."""

    outcome: Callable[[int], Floats]  # from a seed for the learner's own draws
    tolerance: float
    may_draw: bool = True
    follows: str = ""  # a trial that makes this one needless, if its outcome is always the same
    is_by_seed: bool = (
        False  # whether the outcomes of the first seeds are kept, not the likely ones
    )


class Shared:
    """Marks a part of several runners, which a worker must get as one object."""


class Runner(ABC):
    """Runs one setting. Making one validates it, and raises InputError before any work."""

    problem: Problem
    layout: Layout
    stack: int | None = None  # most seeds to give `run` at once; None sizes blocks by their timing
    lists_updates = False

    @abstractmethod
    def run(self, seeds: Ints, raw: bool) -> Block:
        """Each seed's numbers depend on the setting and that seed alone."""

    @property
    def releases_gil(self) -> bool:
        """Whether threads suffice. Otherwise large jobs go to processes."""
        return False

    def warm_up(self) -> None:  # noqa: B027
        """Compiles, or loads from the cache, so that workers and timings need not."""

    def halt(self) -> None:  # noqa: B027
        """Stops its runs in other threads."""

    @property
    def learner(self) -> tuple[Hashable, Hashable]:
        """Its function, and the values of any keys that its trials take from the setting."""
        return type(self), None

    def trials(self) -> Mapping[str, Trial]:
        """Fixed experience that shows its update rule."""
        return {}

    def samples(self) -> Mapping[Hashable, Callable[[], list[str]]]:
        """For each piece of a user's code, what shows whether another process runs it alike."""
        return {}

    def updates(self, seed: int) -> list[Update]:
        """Each update of one run, in order. A runner that has this sets `lists_updates`."""
        raise NotImplementedError

    def policy(self, seed: int, env: Any) -> Callable[..., Any] | None:
        """Runs a seed again for its final greedy policy, if it learns one and saves no weights."""
        return None
