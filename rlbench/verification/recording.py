"""What a user's function did in a trial, and what `verify` needs of either kind of function.

A control method picks its own actions, however it likes. The reference then replays them.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rlbench.algorithms.approximation import weights
from rlbench.arrays import Floats
from rlbench.engine.block import Update
from rlbench.engine.user.snapshot import Snapshot
from rlbench.families.tabular.updates import watch_estimates, watched
from rlbench.families.tabular.workspace import Workspace
from rlbench.verification.experience import ACTIONS, Episode, Trial
from rlbench.verification.verdict import Mistake
from rlbench.verification.weights import noting_weights, over


def estimates(space: Workspace, names: tuple[str, ...]) -> Floats:
    """A copy of the tables that are compared: those named, or else the main one, or its weights."""
    return np.array([space.arguments[name] for name in names] or [weights(space.table)])


def watch(space: Workspace, record: Record, run: Any, updates: list[Update]) -> None:
    """Has what is compared add each of its updates to the list."""
    if record.trial.coding:
        w = weights(space.table)
        note = noting_weights(record.trial.log, run, updates, (*w.shape, 0)[1])
        space.table = over(space.table, watched(w, note))
    else:
        watch_estimates(space, record.tables, record.trial.log, run, updates)


class Played(NamedTuple):
    episode: Episode
    before_steps: list[Floats]  # the estimates, each time that it called env.step
    after: Floats
    updates: list[Update]


@dataclass
class Record:
    trial: Trial
    tables: tuple[str, ...]
    start: Floats  # the estimates before any update
    played: list[Played] = field(default_factory=list)
    error: str = ""  # what stopped the next episode
    mistakes: list[Mistake] = field(default_factory=list)  # that show without a reference
    warnings: list[Mistake] = field(default_factory=list)
    overran: bool = False  # it took a step after a time limit
    left_the_log: bool = False
    main_table: Floats | None = None  # as it ended


class LeftTheLog(BaseException):
    """No Exception, which would be taken for a fault in the function."""


def cut_short(steps: int, episode: Episode) -> Mistake:
    return Mistake(
        "episode cut short",
        "Go on until `terminated` or `truncated` is true, with no cap of your own on the steps.",
        f"It left an episode after {steps:,} of its {len(episode.rewards):,} steps.",
    )


class Solution(ABC):
    """A user's function."""

    name: str
    kind: str
    snapshot: Snapshot
    names: dict[str, str]  # its hyperparameters, from rlbench's name for each to its own
    defaults: dict[str, Any]  # by its own names
    tables: set[str]  # such as Q1 and Q2
    actions: tuple[str, ...] = ACTIONS  # of the scripts
    follows_schedules: bool = False  # its alpha may be 1/N
    is_whole_loop: bool = False  # it is called once, and acts even if it only predicts
    reads_features: bool = False  # it works on weights
    is_told_epsilon: bool

    @property
    def source(self) -> str:
        return "".join(line for lines in self.snapshot.sources.values() for line in lines)

    @abstractmethod
    def record(self, trial: Trial, tables: tuple[str, ...]) -> Record:
        """Puts it through a trial."""
