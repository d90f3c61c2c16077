"""Records a function of one episode, which is given its table."""

import re
from types import SimpleNamespace
from typing import Any

import numpy as np

from rlbench.arrays import Floats
from rlbench.engine.block import Update
from rlbench.engine.locations import AlgorithmError
from rlbench.families.tabular import PREDICTION
from rlbench.families.tabular.algorithm import is_estimate
from rlbench.families.tabular.exploration import ByEpisode
from rlbench.families.tabular.simulator import Simulator
from rlbench.families.tabular.user.algorithm import UserAlgorithm
from rlbench.families.tabular.user.plain import PlainRun
from rlbench.families.tabular.workspace import Workspace
from rlbench.families.tabular.worlds import Move
from rlbench.verification.experience import Episode, Trial
from rlbench.verification.recording import (
    LeftTheLog,
    Played,
    Record,
    Solution,
    cut_short,
    estimates,
    watch,
)

_ASKING_FOR_EPSILON = {"epsilon()", "epsilon_greedy()", "epsilon_greedy"}
_NO_INFO = (
    ".\nUnlike Gymnasium's, these give no info: write s = env.reset(), and\n"
    "s_next, r, terminated, truncated = env.step(a)."
)


class EpisodeFunction(Solution):
    def __init__(self, algorithm: UserAlgorithm) -> None:
        self.algorithm, self.snapshot = algorithm, algorithm.snapshot
        self.name, self.kind, self.defaults = algorithm.name, algorithm.kind, algorithm.defaults
        self.names = {algorithm.meanings.get(name, name): name for name in algorithm.keys}
        self.tables = set(filter(is_estimate, algorithm.parameters))
        self.follows_schedules = self.names.get("alpha") == "alpha" and algorithm.follows_schedules
        self.reads_features = algorithm.reads_features
        self.is_told_epsilon = "epsilon" in self.names or bool(
            _ASKING_FOR_EPSILON & self.snapshot.attributes
        )

    def record(self, trial: Trial, tables: tuple[str, ...]) -> Record:
        algorithm = self.algorithm
        own = {k: v for k, v in algorithm.defaults.items() if k not in algorithm.meanings}
        space = trial.workspace(algorithm, own | dict(trial.keys))
        result = Record(trial, tables, estimates(space, tables))
        world, updates = _World(trial, space, tables), list[Update]()
        if trial.is_watched:
            watch(space, result, world.run, updates)
        try:
            with algorithm.running(), np.errstate(all="ignore"):
                learn = PlainRun(self.snapshot, 0, space.arguments)
                for number, episode in enumerate(trial.episodes()):
                    world.begin(number, episode)
                    if self.kind == PREDICTION:
                        learn(space.table, *episode)
                    else:
                        learn(space.table, world.env)
                        if len(world.actions) < len(episode.actions):
                            result.mistakes.append(cut_short(len(world.actions), episode))
                            raise ValueError("it returned before its episode ended")
                        episode = episode._replace(actions=np.array(world.actions))
                    after = estimates(space, tables)
                    result.played.append(Played(episode, world.before_steps, after, updates.copy()))
                    updates.clear()
        except AlgorithmError as error:
            result.error = str(error)
            if re.search(r"\.(reset|step)\(.*unpack", result.error):
                result.error += _NO_INFO
            result.overran = "outside an episode" in result.error and bool(world.run.truncated)
        except LeftTheLog:
            result.left_the_log = True
        result.main_table = None if trial.coding else np.array(space.table)
        return result


class _World:
    """Follows a trial's episodes, whichever actions are taken."""

    def __init__(self, trial: Trial, space: Workspace, tables: tuple[str, ...]) -> None:
        self.trial, self.space, self.tables = trial, space, tables
        self.run: Any = SimpleNamespace()
        epsilon = trial.keys["epsilon"]
        self.env = Simulator(
            world=self,  # type: ignore[arg-type]
            run=self.run,
            action_counts=trial.log.action_counts,
            exploration=ByEpisode(epsilon, epsilon),
            gamma=trial.keys["gamma"],
        )

    def begin(self, number: int, episode: Episode) -> None:
        self._episode = episode
        self.actions: list[int] = []
        self.before_steps: list[Floats] = []
        self.env.prepare(0, number, len(self.trial.log.state))

    def start(self, run: Any) -> int:
        return int(self._episode.states[0])

    def move(self, run: Any, a: int) -> Move:
        if self.trial.source and a != self._episode.actions[run.steps]:
            raise LeftTheLog
        self.actions.append(int(a))
        self.before_steps.append(estimates(self.space, self.tables))
        return self._episode.move(run.steps)

    def allows(self, s: int, a: int) -> bool:
        return True

    def scripted_action(self, run: Any) -> int:
        actions = self._episode.actions
        return int(actions[run.steps]) if self.trial.source and run.steps < len(actions) else -1
