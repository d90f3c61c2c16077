"""A user's function as a sweep sees it: the defaults of its keys, and the values that they take."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, cast

from rlbench.arrays import Ints
from rlbench.engine.block import Keys, Runner
from rlbench.engine.family import Asked, Family
from rlbench.engine.keys import Key
from rlbench.engine.quantities import split
from rlbench.engine.user.arguments import TAKEN, is_taken, values_of
from rlbench.engine.user.loading import Loaded
from rlbench.envs.model import Problem
from rlbench.errors import InputError
from rlbench.families import KEYS as EVERY_KEY
from rlbench.families import QUANTITIES
from rlbench.families.tabular import CONTROL, experience
from rlbench.families.tabular.method import TabularMethod
from rlbench.families.tabular.user.algorithm import UserAlgorithm, frozen
from rlbench.families.tabular.user.guards import USE_STEP_SIZE
from rlbench.families.tabular.user.reporting import names_among
from rlbench.families.tabular.user.trial import explores_through_env, try_out

# A function's argument of one of these names is rlbench's key, with its meaning and its range.
_SHARED = (
    *("alpha", "gamma", "epsilon", "n", "lam", "visit", "trace", "weighting"),
    *("policy", "behavior", "init", "episodes", "max_episode_steps"),
)


class UserMethod(TabularMethod):
    algorithm: UserAlgorithm

    def __init__(self, family: Family, own: Loaded) -> None:
        algorithm = frozen(own)
        for key in algorithm.keys:
            if is_taken(key) and key not in algorithm.meanings:
                raise InputError(f"{key} is a key or a column of rlbench's. Rename it.")
        super().__init__(family, {"name": own.name, "kind": algorithm.kind}, algorithm)
        self.template = "q_learning" if algorithm.kind == CONTROL else "td0"
        self.defaults, self.is_from_python = algorithm.defaults, not own.files
        self.meanings = algorithm.meanings
        self.own_keys = [key for key in algorithm.keys if key not in _SHARED]

    @property
    def is_users(self) -> bool:
        return True

    def keys(self, problem: Problem, asked: Asked) -> dict[str, Any]:
        algorithm, keys = self.algorithm, super().keys(problem, asked)
        if "episodes" in algorithm.keys and "episodes" not in keys:
            raise InputError(
                f"algo={self.name} takes episodes as an argument, so it needs episodes=."
            )
        if self.aim != CONTROL:
            return keys
        takes_it = "epsilon" in (*algorithm.keys, *algorithm.meanings.values())
        exploring = self._exploring(asked)
        if "epsilon" not in exploring:
            if takes_it or "epsilon()" in algorithm.snapshot.attributes:
                raise InputError(
                    f"algo={self.name} works with epsilon itself, so it cannot follow "
                    f"explore={keys['explore']}. Call env.epsilon_greedy(Q, s), which follows it, "
                    "and expected_value(Q, s, env)."
                )
            self.values(exploring, asked)  # checks a temperature or a bonus that it takes too
        # A control function may choose its actions without env's help.
        is_kept = takes_it or (asked.is_rerun and exploring[0] in asked.given)
        if not (is_kept or explores_through_env(algorithm, problem, keys)):
            for key in set(exploring) - set(algorithm.keys):
                del keys[key]
        return keys

    def _hyperparameters(self, asked: Asked) -> dict[str, Any]:
        return _own_values(self.algorithm, asked, self.family.keys)

    def _reported(self, problem: Problem, keys: Keys) -> dict[str, str]:
        learned, columns = experience.tried(self.algorithm, problem, keys), dict[str, str]()
        for name in names_among(learned.returned if learned else ()):
            column = re.sub(r"\W+", "_", name)
            taken = ("", "run_sd", *TAKEN, *EVERY_KEY, *QUANTITIES, *keys, *columns.values())
            while split(column)[1] in taken or column in taken:
                column = f"own_{column}"
            columns[name] = column
        return columns

    def prepare(self, runs: Sequence[tuple[Runner, Ints]]) -> None:
        super().prepare(runs)
        try_out(self.algorithm, cast(Any, runs))


def _own_values(algorithm: UserAlgorithm, asked: Asked, keys: Mapping[str, Key]) -> dict[str, Any]:
    values = values_of(algorithm, asked, {name: keys[name] for name in _SHARED})
    if isinstance(values.get("alpha"), str) and not algorithm.follows_schedules:
        raise InputError(f"algo={algorithm.name} alpha={values['alpha']}: {USE_STEP_SIZE}.")
    decays = algorithm.kind == CONTROL and asked.config.get("epsilon_final") is not None
    if "epsilon" in values and (isinstance(values["epsilon"], str) or decays):
        raise InputError(
            f"algo={algorithm.name} takes epsilon as an argument, so it cannot follow a schedule. "
            "Drop the argument, and call env.epsilon(s)."
        )
    return values
