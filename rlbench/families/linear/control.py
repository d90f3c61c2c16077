"""Runs a control method on features."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from rlbench.arrays import Floats
from rlbench.engine.block import Keys
from rlbench.engine.table_policy import TablePolicy, sampled_return
from rlbench.envs.model import Mdp, Problem, Stepped
from rlbench.envs.tables import every_action
from rlbench.families.linear.coding import Coding
from rlbench.families.linear.own_features import OwnFeatures
from rlbench.families.linear.reading import reading
from rlbench.families.linear.runner import LinearRunner, checked_point
from rlbench.families.linear.workspace import LinearWorkspace
from rlbench.families.tabular.algorithm import Algorithm
from rlbench.families.tabular.continuous import greedy_return
from rlbench.families.tabular.control import ControlRunner
from rlbench.families.tabular.runner import Played
lazy from rlbench.families.linear.lines import control_lines  # SciPy is slow

if TYPE_CHECKING:
    from rlbench.policy import Env


class LinearPolicy(TablePolicy):
    """On continuous observations. `weights` is by feature and action."""

    def __init__(self, coding: Coding, w: Floats, seed: int) -> None:
        one_state = every_action([True], w.shape[1])  # whichever is observed
        super().__init__(
            replace(coding.problem, action_ids=one_state), np.zeros(one_state.shape), seed
        )
        self.weights, self._coding = w * coding.unit, coding
        self._row = coding.blank(1)

    @cached_property
    def _vector_of(self) -> Callable[..., Floats]:
        assert isinstance(self._coding.coder, OwnFeatures)
        return self._coding.coder.new_copy()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_vector_of"}

    def _state(self, observation: Any) -> int:
        coding, (index, amount) = self._coding, self._row
        box, coder = getattr(coding.problem, "box"), coding.coder  # noqa: B009
        point = checked_point(observation, len(box.low))
        if isinstance(coder, OwnFeatures):
            amount = self._vector_of(point.astype(box.dtype).reshape(coder.shape), coder.size)
        else:
            with reading(coder, self._row, 0, box.dtype) as rows:
                rows.state_at(point)
        self.table[0] = np.ravel(amount) / coding.unit @ self.weights[index[0]]
        self._best.clear()
        return 0


class LinearControlRunner(LinearRunner, ControlRunner):
    def __init__(
        self, algorithm: Algorithm, problem: Problem, keys: Keys, reported: Mapping[str, str]
    ) -> None:
        super().__init__(algorithm, problem, keys, reported)
        if self.coding.coder and keys["watch_action"] is not None:
            watched = self.stage.action_ids == problem.actions.index(keys["watch_action"])
            self.watched = watched.astype(float)
        if isinstance(problem, Mdp) and "q_rms" in self.layout.scores:
            lines = control_lines(self.coding, self.target, self.gamma)
            self.layout = replace(self.layout, truth=self.layout.truth + lines)

    def evaluate(self, played: Played, seed: int, spent: int) -> tuple[float, int]:
        space, coding, problem = played.space, self.coding, self.problem
        if not coding.coder:
            return super().evaluate(played, seed, spent)
        assert isinstance(space, LinearWorkspace) and isinstance(problem, Stepped) and problem.box
        if self.steps_in_python:
            policy = LinearPolicy(coding, space.w, seed)
            return sampled_return(self.measures, policy, played.envs[0], seed, spent)
        row = coding.blank(1)
        with reading(coding.coder, row, 0, problem.box.dtype) as rows:
            return greedy_return(self.measures, rows, space.over(row, problem), seed, spent)

    def policy(self, seed: int, env: Env | None) -> TablePolicy:
        if not self.coding.coder:
            return super().policy(seed, env)
        played = self.play(np.array([seed]), self.is_worth_compiling)
        assert isinstance(played.space, LinearWorkspace)
        return LinearPolicy(self.coding, played.space.w, seed).playing_in(env, *played.envs)
