"""The episodes that a function is put through, and the hyperparameters that go with them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rlbench.arrays import Floats, Ints
from rlbench.envs.model import Log
from rlbench.envs.tables import END, every_action
from rlbench.families.linear.coding import Coding
from rlbench.families.linear.workspace import LinearWorkspace
from rlbench.families.tabular.algorithm import Algorithm
from rlbench.families.tabular.workspace import Workspace

STATES, ACTIONS = ("A", "B", "C", "D", END), ("left", "stay", "right")
LAST = STATES.index(END)
_EPISODES, _LONGEST, _MANY = 12, 10, 150

# A column is a trial. The first is easy with a pencil, and the last two try the ends of ranges.
TRIALS: dict[str, tuple[Any, ...]] = {
    "alpha": (0.5, 0.2, 0.35, 0.1),
    "gamma": (0.9, 0.7, 1.0, 0.95),
    "init": (1.0, -2.0, 0.5, 3.0),
    "epsilon": (0.4, 0.25, 0.6, 0.1),
    "lam": (0.6, 0.85, 1.0, 0.0),
    "n": (2, 3, 5, 1),
    "visit": ("every", "first", "every", "first"),
    "trace": ("accumulating", "replacing", "accumulating", "replacing"),
    "weighting": ("ordinary", "weighted", "weighted", "ordinary"),
}
BETAS = (0.25, 0.4, 0.15, 0.05)  # likewise, but only where beta can be nothing but TDC's
_REWARDS = (
    (-4.0, -3.0, -1.0, 2.0, 3.0, 5.0),
    (-7.5, -3.25, -1.0, -0.4),  # so that the best value is below 0, even in a table of zeros
    (-2.5, -0.3, 0.0, 0.0, 0.7, 1.125),
    (-40.0, -1.5, 0.0, 0.0625, 1.0, 25.5),
)
# Small steps and a far horizon, so that the first steps of a long episode still show at its end.
LONG_KEYS = {"alpha": 0.05, "gamma": 0.99}


class Episode(NamedTuple):
    """A prediction method's leading arguments."""

    states: Ints
    actions: Ints
    rewards: Floats
    terminated: bool

    def move(self, t: int) -> tuple[int, float, bool, bool]:
        """What step t gives: `s_next, r, terminated, truncated`."""
        is_last = t + 1 == len(self.rewards)
        ends = is_last and self.terminated
        return int(self.states[t + 1]), float(self.rewards[t]), ends, is_last and not ends


@dataclass(frozen=True)
class Trial:
    log: Log
    keys: Mapping[str, Any]
    policies: dict[str, Floats | None]
    source: str = ""  # the user's file, whose actions are binding; in a script they are free
    start: Floats | None = None  # in place of `init`, for a function that is given its table
    is_watched: bool = True  # whether each update is noted, which is slow
    coding: Coding | None = None  # with features, `start` holds the weights

    @cached_property
    def entries(self) -> Log:
        """Names what is compared: its states are the weights, if there are any."""
        if not self.coding:
            return self.log
        size, width = self.coding.size, len(self.log.actions)
        ids = every_action(np.ones(size, np.bool_), width)
        return replace(self.log, states=list(map(str, range(size))), action_ids=ids)

    def workspace(self, algorithm: Algorithm, keys: Mapping[str, Any]) -> Workspace:
        if self.coding:
            assert self.start is not None
            if "alpha" not in (*algorithm.keys, *algorithm.meanings.values()):
                keys = {**keys, "alpha": None}  # or its tables would make room for counting states
            return LinearWorkspace(
                algorithm, self.log, keys, self.policies, self.coding, self.start
            )
        space = Workspace(algorithm, self.log, keys, self.policies)
        for table in space.estimates if self.start is not None else ():
            table[:] = self.start
        return space

    def episodes(self) -> Iterator[Episode]:
        log = self.log
        for k, (start, stop) in enumerate(zip(log.first_step, log.first_step[1:], strict=False)):
            states = np.append(log.state[start:stop], log.last_state[k])
            ends = bool(log.terminated[k])
            yield Episode(states, log.action[start:stop], log.reward[start:stop], ends)

    def without_time_limits(self) -> Trial:
        log = self.log
        last = log.last_state if self.source else np.full_like(log.last_state, LAST)
        ended = replace(log, last_state=last, terminated=np.ones_like(log.terminated))
        return replace(self, log=ended)


def script(number: int, actions: Sequence[str]) -> Log:
    """Random episodes with revisits, loops and time limits, after three that are easy to follow."""
    rng = np.random.default_rng(number)
    paths = [[0, 1, LAST], [2, 0, 1], [0, 1, 0, 2, LAST]]
    while len(paths) < _EPISODES:
        path = rng.integers(LAST, size=rng.integers(2, _LONGEST + 2)).tolist()
        paths.append([*path[:-1], LAST] if len(paths) % 3 else path)
    paths += [[3, LAST], [3, 3]]
    return as_log(paths, actions, _REWARDS[number], rng)


def long_script(steps: int, actions: Sequence[str]) -> Log:
    """One episode, which meets D only near its end."""
    rng = np.random.default_rng(steps)
    path = [*rng.integers(LAST - 1, size=steps - 2).tolist(), LAST - 1, 0, LAST]
    return as_log([path], actions, _REWARDS[2], rng)


def large_script(actions: Sequence[str]) -> Log:
    """Many short episodes, of large losses and then of large gains."""
    rng = np.random.default_rng(0)
    paths = [[*rng.integers(LAST, size=3).tolist(), LAST] for _ in range(_MANY)]
    log = as_log(paths, actions, (-2500.0, -1800.0, -1200.0), rng)
    log.reward[len(log.reward) // 2 :] *= -1
    return log


def as_log(
    paths: list[list[int]],
    actions: Sequence[str],
    rewards: Sequence[float],
    rng: np.random.Generator,
) -> Log:
    """Each step's action and reward are drawn from those given."""
    state = np.concatenate([path[:-1] for path in paths])
    last_state = np.array([path[-1] for path in paths])
    return Log(
        states=STATES,
        actions=actions,
        action_ids=every_action(np.arange(len(STATES)) != LAST, len(actions)),
        first_step=np.cumsum([0, *(len(path) - 1 for path in paths)]),
        state=state,
        action=rng.integers(len(actions), size=len(state)),
        reward=rng.choice(rewards, len(state)),
        last_state=last_state,
        terminated=last_state == LAST,
        has_actions=True,
    )


def scripted_policies(number: int, width: int) -> dict[str, Floats | None]:
    """Two unlike policies. In the third trial the target never takes one action of each state."""
    rng = np.random.default_rng(number)
    target = (0.0, 0.4, 0.6) if number == 2 else (0.2, 0.3, 0.5)
    rows = {"policy": np.resize(target, width), "behavior": np.resize((0.25, 0.35, 0.4), width)}
    return {
        name: rng.permuted(np.tile(row / row.sum(), (len(STATES), 1)), axis=1)
        for name, row in rows.items()
    }
