"""A few fixed episodes, and what a tabular method makes of them.

Stored results hold these outcomes, so the episodes, keys and first values must never change.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from rlbench.arrays import Floats
from rlbench.engine.block import Keys, Trial
from rlbench.engine.locations import AlgorithmError
from rlbench.envs.model import Problem
from rlbench.envs.tables import every_action
from rlbench.families.tabular import PREDICTION
from rlbench.families.tabular.algorithm import Algorithm, is_estimate
from rlbench.families.tabular.exploration import ByEpisode
from rlbench.families.tabular.simulator import Simulator
from rlbench.families.tabular.workspace import Workspace
from rlbench.families.tabular.worlds import Move

END = 3  # the state that terminates
SHAPE = (4, 3)  # states and actions
TOLERANCE = 1e-6  # above the rounding of single precision
_LARGEST_TABLE = 100_000


class Episode(NamedTuple):
    states: Sequence[int]
    actions: Sequence[int]  # with the one that is chosen last, and not taken
    rewards: Sequence[float]


LONG = (
    Episode((0, 1, 0, 1, 2, 2, END), (0, 2, 0, 1, 1, 2, 0), (1.5, -2, 0.25, 3, -1, 2)),
    Episode((2, 0, 2, 1, 0), (1, 1, 1, 0, 2), (-3, 0.5, 2, -0.75)),
    Episode((1, END), (2, 0), (-4,)),
    Episode((1, 1, 1, END), (0, 0, 1, 0), (-9, -7, 1)),  # an update moves the greedy action
    Episode((0, 0, 2, 1, 2, END), (0, 2, 0, 2, 1, 0), (2, -1.25, 0, 1, 5)),
)
SHORT = (Episode((0, 1, 0), (1, 2, 0), (-1.5, 2)), Episode((1, 0, END), (2, 1, 0), (0.5, -3)))

_SHARED = {"watch_state": "", "init": 0.5}  # a watched state has batch TD solve every episode
USUAL = _SHARED | {"alpha": 0.3, "gamma": 0.9, "epsilon": 0.1, "lam": 0.7, "n": 2}
USUAL |= {"visit": "every", "trace": "accumulating", "weighting": "ordinary"}
GREEDY = USUAL | {"epsilon": 0.0}  # the method then takes its own actions
OTHER = _SHARED | {"alpha": "1/N**0.7", "gamma": 0.8, "epsilon": 0.5, "lam": 0.4, "n": 3}
OTHER |= {"visit": "first", "trace": "replacing", "weighting": "weighted"}
_PLANNING = {"planning": 1, "kappa": 0.2, "theta": 0.01}  # few draws, so that outcomes repeat


class _Script:
    """The world of one episode. Its states and rewards follow whatever action is taken."""

    def __init__(self, episode: Episode, width: int, dictates: bool) -> None:
        self.episode, self._dictates = episode, dictates
        self.actions, self.taken = [a % width for a in episode.actions], list[int]()

    def start(self, run: Any) -> int:
        return self.episode.states[0]

    def move(self, run: Any, a: int) -> Move:
        self.taken.append(a)
        s_next, is_last = (
            self.episode.states[run.steps + 1],
            run.steps + 1 == len(self.episode.rewards),
        )
        return s_next, float(self.episode.rewards[run.steps]), s_next == END, is_last

    def scripted_action(self, run: Any) -> int:
        return self.actions[int(run.steps)] if self._dictates else -1

    def allows(self, s: int, a: int) -> bool:
        return True


class _Watched(ByEpisode):
    def rate(self, run: Any, s: int, is_choice: bool) -> float:
        run.has_asked = True
        return super().rate(run, s, is_choice)


class Learned(NamedTuple):
    first: Floats  # the estimates of the states that act, before learning
    last: Floats
    asks_epsilon: bool
    strays: bool  # whether it took other actions than the episodes'
    returned: list[Any]  # by episode


def learn(
    algorithm: Algorithm,
    keys: Keys,
    episodes: Sequence[Episode],
    seed: int = 0,
    shape: tuple[int, ...] = SHAPE,
) -> Learned:
    """Runs in plain Python, from a table without ties. `seed` gives the method's own draws."""
    problem = _problem(shape)
    policies = {
        key: _policy(shape, phase) if keys.get(key) else None
        for phase, key in enumerate(("policy", "behavior"))
    }
    space = Workspace(algorithm, problem, keys, policies)
    own = 1 + sum(map(is_estimate, algorithm.parameters))  # a further one keeps what Q was
    for number, table in enumerate(space.estimates):
        table.flat[:] = np.sin(1.7 * np.arange(table.size) + number * (number < own))

    def estimates() -> Floats:
        return space.tables.scored().reshape(space.table.shape)[:END].flatten()

    first, returned = estimates(), []
    run, exploration = (
        SimpleNamespace(has_asked=False, strays=False),
        _Watched(*[keys["epsilon"]] * 2),
    )
    with np.errstate(all="ignore"):
        function, given = algorithm.new_run(seed, space.arguments), space.table
        for number, episode in enumerate(episodes):
            world: Any = _Script(episode, shape[1], dictates=keys["epsilon"] > 0)
            env = Simulator(world, run, problem.action_counts, exploration, keys["gamma"])
            env.prepare(seed, number, 100)
            if algorithm.kind == PREDICTION:
                states, actions = np.array(episode.states), np.array(episode.actions[:-1])
                rewards = np.array(episode.rewards, float)
                experience = (states, actions % shape[1], rewards, episode.states[-1] == END)
                returned.append(function(given, *experience))
            else:
                returned.append(function(given, env))
                run.strays |= world.taken != world.actions[:-1]
        return Learned(first, estimates(), run.has_asked, run.strays, returned)


@cache
def _problem(shape: tuple[int, ...]) -> Problem:
    states, width = shape
    return Problem(states=(), actions=(), action_ids=every_action(np.arange(states) != END, width))


def _policy(shape: tuple[int, ...], phase: int) -> Floats:
    weights = 1.2 + np.cos(2.3 * np.arange(np.prod(shape)) + phase).reshape(shape)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def keys_for(algorithm: Algorithm, setting: Keys, fixed: Keys) -> dict[str, Any]:
    """The `fixed` keys in place of a setting's. A function's own keys keep their values."""
    keys = {
        key: value for key, value in setting.items() if algorithm.meanings.get(key) not in fixed
    }
    keys |= fixed
    if algorithm.is_users:  # it may take only numbers, and only the policies that it has here
        is_scheduled = isinstance(setting.get("alpha"), str)
        keys["alpha"] = 0.6 if fixed is OTHER and not is_scheduled else fixed["alpha"]
        return keys
    if "policy" in algorithm.keys:
        keys["policy"] = fixed is OTHER or algorithm.needs_policy
    return keys | _PLANNING


def learn_for(
    algorithm: Algorithm, problem: Problem, keys: Keys, episodes: Sequence[Episode], seed: int = 0
) -> Learned:
    """On a small table or, as a user's function may be written for it alone, on the problem's."""
    shape: tuple[int, ...] = SHAPE
    if algorithm.is_users:
        states, width = problem.legal.shape
        shape = max(states * (problem.legal.size <= _LARGEST_TABLE), END + 1), max(width, 2)
    with algorithm.running():
        return learn(algorithm, keys, episodes, seed, shape)


def tried(algorithm: Algorithm, problem: Problem, setting: Keys) -> Learned | None:
    """None if a user's function fails on these episodes."""
    with suppress(AlgorithmError):
        return learn_for(algorithm, problem, keys_for(algorithm, setting, USUAL), LONG)
    return None


def sample_learning(algorithm: Algorithm, problem: Problem, keys: Keys) -> list[str]:
    """What it makes of them, which is the same in every process that runs it alike."""
    first, again = (tried(algorithm, problem, keys) for _ in range(2))
    if first is None or again is None or not np.array_equal(first.last, again.last):
        return []
    return [f"{value:.6g}" for value in first.last]


def trials(algorithm: Algorithm, problem: Problem, setting: Keys) -> dict[str, Trial]:
    """The short episodes are for a method whose draws give the long ones too many outcomes."""

    def trial(fixed: Keys, episodes: Sequence[Episode], follows: str = "") -> Trial:
        keys = keys_for(algorithm, setting, fixed)
        return Trial(
            lambda seed: learn_for(algorithm, problem, keys, episodes, seed).last,
            TOLERANCE,
            follows=follows,
        )

    # One that picks its own actions has other outcomes, which cannot be compared with these.
    keys = keys_for(algorithm, setting, USUAL)
    own = ", own actions" * learn_for(algorithm, problem, keys, LONG).strays
    found: dict[str, Trial] = {}
    for name, fixed in {f"usual{own}": USUAL, f"other{own}": OTHER, "greedy": GREEDY}.items():
        if name != "greedy" or algorithm.kind != PREDICTION:
            found |= {name: trial(fixed, LONG), f"{name}, short": trial(fixed, SHORT, name)}
            if algorithm.is_users:  # it may draw so much that even those have no likely outcome
                found[f"{name}, by seed"] = trial(fixed, LONG, name)._replace(is_by_seed=True)
    return found
