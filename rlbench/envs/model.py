"""The three kinds of problem that every algorithm runs on.

States are numbered from 0. Each state numbers its own legal actions from 0, so a table of action
values is as wide as the state with the most actions.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rlbench.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    import gymnasium

    from rlbench.envs.dynamics import Dynamics

DEFAULT_TIME_LIMIT = 100_000  # far above the longest episodes of the built-in problems


@dataclass(frozen=True, eq=False, kw_only=True)
class Grid:
    """How to draw a problem whose states are the cells of a grid."""

    rows: tuple[str, ...]  # . free, # wall, S start, G goal, C cliff, H hole; or a user's
    cells: Mapping[str, tuple[int, int]]  # state name -> (row, column)
    moves: Mapping[str, tuple[int, int]]  # action name -> (rows down, columns right)
    wind: tuple[int, ...] = ()  # upward, by column


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    """What every problem has: named states, and the actions of each."""

    states: Sequence[str]
    actions: Sequence[str]  # every action name, once
    action_ids: Ints  # [s, a] -> index into actions; -1 past the last legal action of s
    time_limit: int | None = None  # the problem's own cap on an episode's length
    grid: Grid | None = None
    policies: Mapping[str, Floats] = field(default_factory=dict)  # named ones, as [s, a]
    initial_values: Floats | None = None  # by state; used when init is null

    @cached_property
    def legal(self) -> Bools:
        """Whether state s has an action numbered a. A state that only ends episodes has none."""
        return self.action_ids >= 0

    @cached_property
    def action_counts(self) -> Ints:
        return np.asarray(np.count_nonzero(self.legal, axis=1), dtype=np.int64)


@dataclass(frozen=True, eq=False, kw_only=True)
class Mdp(Problem):
    """A finite MDP as a table of outcomes, which is the whole truth about it.

    With `pair = s * width + a`, the outcomes of a state and action are the entries
    `first_outcome[pair]:first_outcome[pair + 1]`, all with a probability above 0. An outcome that
    does not terminate leads to a state with actions.
    """

    start: Floats  # probability of starting in each state
    first_outcome: Ints
    next_state: Ints
    probability: Floats
    reward: Floats  # the mean
    reward_sd: Floats  # of Gaussian noise on the reward; 0 for none
    terminated: Bools
    unrolled: tuple[Mdp, int] | None = None  # if it has a horizon: the plain MDP, and the horizon
    is_from_gymnasium: bool = False
    make: Callable[[], gymnasium.Env[Any, Any]] | None = None  # that one, if it plays this MDP

    @cached_property
    def columns(self) -> Ints:
        """[s, action as its Gymnasium environment numbers them] -> a, or -1 if s lacks it."""
        if not self.is_from_gymnasium:
            return np.where(self.legal, np.arange(self.legal.shape[1]), -1)
        columns, (s, a) = np.full((len(self.states), len(self.actions)), -1), self.legal.nonzero()
        columns[s, self.action_ids[s, a]] = a
        return columns

    @cached_property
    def played_as(self) -> Ints:
        """`columns`, where an action that a state lacks wraps around to one that it has."""
        wrapped = np.arange(self.columns.shape[1]) % np.maximum(self.action_counts, 1)[:, None]
        return np.where(self.columns >= 0, self.columns, wrapped)


@dataclass(frozen=True, eq=False, kw_only=True)
class Log(Problem):
    """Recorded episodes. Episode k is the steps `first_step[k]:first_step[k + 1]`."""

    first_step: Ints
    state: Ints  # by step
    action: Ints  # by step; all 0 when the log has no actions
    reward: Floats  # by step
    last_state: Ints  # by episode: where its last step led, a valid index even on termination
    terminated: Bools  # by episode; false for one that was cut short
    has_actions: bool
    # What a config's `algo.needs` may name and this log cannot give, each with the reason.
    lacks: Mapping[str, str] = field(default_factory=dict)


class Box(NamedTuple):
    """Continuous observations, flattened."""

    low: Floats  # by axis: `env.low`, or else the space's bound, which may be infinite
    high: Floats
    bins: Ints | None
    dtype: Any


@dataclass(frozen=True, eq=False, kw_only=True)
class Stepped(Problem):
    """A Gymnasium environment known only by stepping it. Its masks show only as it runs.

    `make` returns an environment without a time limit, whose actions are numbered from 0.
    `encode` maps one of its observations to a state; it is None, and there are no states, when
    the observations do not suit a table.
    """

    make: Callable[[], gymnasium.Env[Any, Any]]
    encode: Callable[[Any], int] | None
    why_no_states: str = ""
    is_masked: bool = True  # whether to honour info["action_mask"]
    is_users: bool = True  # whether any of its code is not Gymnasium's
    solved: tuple[float, int | None] | None = None  # Gymnasium's threshold, and its time limit
    rewards: tuple[float, float] = (-np.inf, np.inf)  # their range
    box: Box | None = None
    dynamics: Dynamics | None = None  # the same equations, which compiled code can run


def default_time_limit(problem: Problem) -> int:
    """Where nothing terminates, every episode runs to the limit, so it need only allow roaming."""
    if problem.time_limit:
        return problem.time_limit
    if isinstance(problem, Mdp) and not problem.terminated.any():
        return min(max(1000, 100 * len(problem.states)), DEFAULT_TIME_LIMIT)
    return DEFAULT_TIME_LIMIT
