"""Puts the user's function through a trial, and writes down what it did.

A control method picks its own actions, however it likes. The reference then replays them.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from rlbench.arrays import Floats
from rlbench.engine.block import Update
from rlbench.engine.locations import AlgorithmError
from rlbench.families.tabular import PREDICTION
from rlbench.families.tabular.algorithm import Algorithm, is_estimate
from rlbench.families.tabular.exploration import ByEpisode
from rlbench.families.tabular.simulator import Simulator
from rlbench.families.tabular.updates import watch_estimates
from rlbench.families.tabular.user.algorithm import UserAlgorithm
from rlbench.families.tabular.user.plain import PlainRun
from rlbench.families.tabular.workspace import Workspace
from rlbench.families.tabular.worlds import Move
from rlbench.verification.experience import Episode, Trial


def keys_of(algorithm: Algorithm) -> dict[str, str]:
    """Its hyperparameters, from rlbench's name for each to its own."""
    return {algorithm.meanings.get(name, name): name for name in algorithm.keys}


def estimates(space: Workspace, names: tuple[str, ...]) -> Floats:
    """A copy of the tables that are compared: those named, or else the main one."""
    return np.array([space.arguments[name] for name in names] or [space.table])


class Played(NamedTuple):
    episode: Episode
    before_steps: list[Floats]  # the estimates, each time that a control method called env.step
    after: Floats
    updates: list[Update]


@dataclass
class Record:
    trial: Trial
    tables: tuple[str, ...]
    played: list[Played] = field(default_factory=list)
    error: str = ""  # what stopped the next episode
    left_the_log: bool = False
    main_table: Floats | None = None  # as it ended


class _LeftTheLog(BaseException):
    """No Exception, which would be taken for a fault in the function."""


class Player:
    """The user's function on one trial's tables, and the world of the episode that it is in."""

    def __init__(self, algorithm: UserAlgorithm, trial: Trial, tables: tuple[str, ...]) -> None:
        self.algorithm, self.trial, self.tables = algorithm, trial, tables
        own = {k: v for k, v in algorithm.defaults.items() if k not in algorithm.meanings}
        self.space = Workspace(algorithm, trial.log, own | dict(trial.keys), trial.policies)
        self.run: Any = SimpleNamespace()
        epsilon = trial.keys["epsilon"]
        self.env = Simulator(
            world=self,  # type: ignore[arg-type]
            run=self.run,
            action_counts=trial.log.action_counts,
            exploration=ByEpisode(epsilon, epsilon),
            gamma=trial.keys["gamma"],
        )

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        with self.algorithm.running(), np.errstate(all="ignore"):
            self._learn = PlainRun(self.algorithm.snapshot, 0, self.space.arguments)
            yield

    def play(self, number: int, episode: Episode) -> Episode:
        """The episode as it went."""
        self._episode = episode
        self._actions: list[int] = []
        self.before_steps: list[Floats] = []
        self.env.prepare(0, number, len(self.trial.log.state))
        if self.algorithm.kind == PREDICTION:
            self._learn(self.space.table, *episode)
            return episode
        self._learn(self.space.table, self.env)
        if len(self._actions) < len(episode.actions):
            raise ValueError("it returned before its episode ended")
        return episode._replace(actions=np.array(self._actions))

    def start(self, run: Any) -> int:
        return int(self._episode.states[0])

    def move(self, run: Any, a: int) -> Move:
        states, actions, rewards, terminated = self._episode
        t = run.steps
        if self.trial.source and a != actions[t]:
            raise _LeftTheLog
        self._actions.append(int(a))
        self.before_steps.append(estimates(self.space, self.tables))
        is_last = t + 1 == len(rewards)
        ends = is_last and terminated
        return int(states[t + 1]), float(rewards[t]), ends, is_last and not ends

    def allows(self, s: int, a: int) -> bool:
        return True

    def scripted_action(self, run: Any) -> int:
        actions = self._episode.actions
        return int(actions[run.steps]) if self.trial.source and run.steps < len(actions) else -1


def record(algorithm: UserAlgorithm, reference: Algorithm, trial: Trial) -> Record:
    result = Record(trial, tuple(filter(is_estimate, reference.parameters)))
    player = Player(algorithm, trial, result.tables)
    updates: list[Update] = []
    watch_estimates(player.space, result.tables, trial.log, player.run, updates)
    try:
        with player.opened():
            for number, episode in enumerate(trial.episodes()):
                episode = player.play(number, episode)
                after = estimates(player.space, result.tables)
                result.played.append(Played(episode, player.before_steps, after, updates.copy()))
                updates.clear()
    except AlgorithmError as error:
        result.error = str(error)
    except _LeftTheLog:
        result.left_the_log = True
    result.main_table = np.array(player.space.table)
    return result
