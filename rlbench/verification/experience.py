"""The episodes that a function is put through, and the hyperparameters that go with them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rlbench.arrays import Floats, Ints
from rlbench.envs.model import Log
from rlbench.envs.tables import END, every_action

STATES, ACTIONS = ("A", "B", "C", "D", END), ("left", "stay", "right")
_EPISODES, _LONGEST = 12, 10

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


class Episode(NamedTuple):
    """A prediction method's leading arguments."""

    states: Ints
    actions: Ints
    rewards: Floats
    terminated: bool


@dataclass(frozen=True)
class Trial:
    log: Log
    keys: Mapping[str, Any]
    policies: dict[str, Floats | None]
    source: str = ""  # the user's file, whose actions are binding; in a script they are free

    def episodes(self) -> Iterator[Episode]:
        log = self.log
        for k, (start, stop) in enumerate(zip(log.first_step, log.first_step[1:], strict=False)):
            states = np.append(log.state[start:stop], log.last_state[k])
            ends = bool(log.terminated[k])
            yield Episode(states, log.action[start:stop], log.reward[start:stop], ends)


def script(number: int) -> Log:
    """Random episodes with revisits, loops and time limits, after three that are easy to follow."""
    rng, end = np.random.default_rng(number), len(STATES) - 1
    paths = [[0, 1, end], [2, 0, 1], [0, 1, 0, 2, end]]
    while len(paths) < _EPISODES:
        path = rng.integers(end, size=rng.integers(2, _LONGEST + 2)).tolist()
        paths.append([*path[:-1], end] if len(paths) % 3 else path)
    paths += [[3, end], [3, 3]]
    return as_log(paths, rng)


def as_log(paths: list[list[int]], rng: np.random.Generator) -> Log:
    state = np.concatenate([path[:-1] for path in paths])
    last_state, end = np.array([path[-1] for path in paths]), len(STATES) - 1
    return Log(
        states=STATES,
        actions=ACTIONS,
        action_ids=every_action(np.arange(len(STATES)) != end, len(ACTIONS)),
        first_step=np.cumsum([0, *(len(path) - 1 for path in paths)]),
        state=state,
        action=rng.integers(len(ACTIONS), size=len(state)),
        reward=rng.choice([-4.0, -3.0, -1.0, 2.0, 3.0, 5.0], len(state)),
        last_state=last_state,
        terminated=last_state == end,
        has_actions=True,
    )


def scripted_policies(number: int) -> dict[str, Floats | None]:
    """Two unlike policies. In the third trial the target never takes one action of each state."""
    rng = np.random.default_rng(number)
    target = (0.0, 0.4, 0.6) if number == 2 else (0.2, 0.3, 0.5)
    rows = {"policy": target, "behavior": (0.25, 0.35, 0.4)}
    return {
        name: rng.permuted(np.tile(row, (len(STATES), 1)), axis=1) for name, row in rows.items()
    }
