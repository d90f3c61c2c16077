"""Finite MDPs whose table is drawn anew for each seed, or is replaced at set steps."""

from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rlbench.envs.model import Mdp, Problem

Line = tuple[str, str, float]  # a metric, a label and an exact value
_DRAWING = 0x7461626C65  # keeps a table's draws apart from those of a learner with the same seed


@dataclass(frozen=True, eq=False, kw_only=True)
class Varying(Problem):
    """It is no Mdp, so that nothing can take one of its tables for the whole truth.

    All of its tables have the same states, actions and start.
    """

    phases: tuple[Mdp, ...]
    changes: tuple[int, ...] = ()  # the steps of a run after which the next phase begins
    redraw: Callable[[Mdp, np.random.Generator], Mdp] | None = None  # a phase, for one seed
    # From epsilon: the exact lines that hold throughout a run, in the mean over all draws.
    lines: Callable[[float], Sequence[Line]] | None = None

    def tables(self, seed: int) -> Sequence[Mdp]:
        """By phase."""
        if self.redraw is None:
            return self.phases
        generator = np.random.default_rng([_DRAWING, seed])
        return [self.redraw(phase, generator) for phase in self.phases]


def varying(*phases: Mdp, **details: Any) -> Varying:
    shared = ("states", "actions", "action_ids", "time_limit", "grid")
    return Varying(phases=phases, **{name: getattr(phases[0], name) for name in shared}, **details)


def outline(problem: Problem) -> Mdp | None:
    """A table with a finite problem's states and actions, though perhaps not its values."""
    if isinstance(problem, Varying):
        return problem.phases[0]
    return problem if isinstance(problem, Mdp) else None


@dataclass(frozen=True)
class Timeline:
    """The tables that a block of runs meets."""

    problem: Varying
    seeds: Sequence[int]

    @cached_property
    def tables(self) -> list[Mdp]:
        """Each run's phases in turn, or just once if all runs share them."""
        seeds = self.seeds if self.stride and self.seeds else [0]
        return [table for seed in seeds for table in self.problem.tables(seed)]

    @property
    def stride(self) -> int:
        """From one run's first table to the next run's."""
        return len(self.problem.phases) if self.problem.redraw else 0

    def place(self, run: int, step: int) -> int:
        """Among `tables`, that of a run's step, counted from 1."""
        return run * self.stride + bisect(self.problem.changes, step - 1)

    def at(self, run: int, step: int) -> Mdp:
        return self.tables[self.place(run, step)]
