"""One validated setting, and the runner for it."""

import dataclasses
import os
import sys
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from rlbench.arrays import Ints
from rlbench.engine.algorithm import CONTROL, PREDICTION, Algorithm
from rlbench.engine.block import Keys, Runner
from rlbench.engine.tabular import ControlRunner, PredictionRunner
from rlbench.engine.truth import PolicyName
from rlbench.engine.user.locations import LOADED, is_own_file, own_modules
from rlbench.envs.model import Log, Problem, Stepped, default_time_limit
from rlbench.errors import InputError, suggest
from rlbench.sources import digest
from rlbench.sweeps.keys import spelled

_SHARED = ("gamma", "max_episode_steps", "record_every")
_TABULAR = (*_SHARED, "init", "episodes", "burn_in")
EXPLORATION = ("epsilon", "epsilon_final", "epsilon_decay")
_KEYS_OF_KIND = {
    PREDICTION: (*_TABULAR, "policy", "watch_state", "flip_at"),
    CONTROL: (*_TABULAR, *EXPLORATION, "watch_action", "regret"),
    "dqn": _SHARED,
}


@dataclass(frozen=True)
class Method:
    """What `algo=` names."""

    name: str
    kind: str
    own_keys: tuple[str, ...]
    algorithm: Algorithm | None  # None for DQN
    ignores: dict[str, dict[str, Any]]  # key -> the other keys' values that leave it unused
    is_from_python: bool = False

    def keys_on(self, problem: Problem) -> tuple[str, ...]:
        keys = dict.fromkeys((*self.own_keys, *_KEYS_OF_KIND[self.kind]))
        if isinstance(problem, Log) and "policy" not in self.own_keys:
            keys.pop("policy", None)  # whatever policy made the log is the one evaluated
        return tuple(keys)


@dataclass(frozen=True)
class Setting:
    method: Method
    env: Keys  # the `env` node: name, builder and options
    problem: Problem
    keys: Keys  # only those that it uses
    seeds: Ints  # ascending

    def __str__(self) -> str:
        return f"algo={self.method.name} env={self.env['name']}"

    @cached_property
    def description(self) -> dict[str, Any]:
        """The overrides that give this setting, less its seeds."""
        options = {
            f"env.{key}": value
            for key, value in self.env.items()
            if key not in ("name", "builder", "about", "source")
        }
        return {"algo": self.method.name, "env": self.env["name"], **self.keys, **options}

    @cached_property
    def name(self) -> str:
        """Tells settings apart as the user does, whatever the code and the files now hold."""
        return name_of(self.description)

    @property
    def from_python(self) -> list[str]:
        """The keys that were given as functions, which no override can name again."""
        given = {"algo": self.method.is_from_python, "env": callable(self.env.get("source"))}
        return [key for key in given if given[key]]

    @property
    def has_users_code(self) -> bool:
        algorithm, problem = self.method.algorithm, self.problem
        is_users = isinstance(problem, Stepped) and problem.is_users
        return is_users or (algorithm is not None and algorithm.is_users)

    def inputs(self) -> str:
        """A hash of its input files. A user's code may read more than is hashed here."""
        algorithm = self.method.algorithm
        policies = [self._policy(key) for key in ("policy", "behavior")]
        identity = algorithm.identity if algorithm else ""
        return digest(identity, _problem_digest(self.problem), str(policies))

    def runner(self) -> Runner:
        """Raises InputError if the algorithm cannot run on the problem."""
        algorithm = self.method.algorithm
        try:
            if algorithm is None:
                from rlbench.engine.dqn.runner import DqnRunner

                return DqnRunner(self.problem, self.keys)
            keys = {**self.keys, **{key: self._policy(key) for key in ("policy", "behavior")}}
            make = PredictionRunner if algorithm.kind == PREDICTION else ControlRunner
            return make(algorithm, self.problem, keys)
        except InputError as error:
            raise InputError(f"{self}: {error}") from None

    def _policy(self, key: str) -> PolicyName | None:
        name = self.keys.get(key)
        known = ("uniform", "optimal", *self.problem.policies)
        if name is None or name in known:
            return name and PolicyName(name)
        try:
            path = Path(os.path.expanduser(name))  # noqa: PTH111, as Path's can raise
            return PolicyName(name, digest(path.read_bytes()))
        except OSError as error:
            raise InputError(
                f"{key}={name} is not a known policy, nor a file to read ({error.strerror}). "
                + suggest(name, known)
            ) from None


def name_of(description: Keys) -> str:
    return " ".join(f"{key}={spelled(description[key])}" for key in sorted(description))


def complete(method: Method, problem: Problem, keys: dict[str, Any]) -> None:
    """Fill in the defaults that depend on the problem or on other keys, and check keys together."""
    if isinstance(problem, Log):
        _complete_for_log(method, problem, keys)
    if keys["max_episode_steps"] is None:
        keys["max_episode_steps"] = default_time_limit(problem)
    if "behavior" in keys:
        keys["behavior"] = keys["behavior"] or "uniform"
    if keys.get("policy", "") is None and method.algorithm and method.algorithm.needs_policy:
        keys["policy"] = "uniform"
    if keys.get("init", 0) is None and problem.initial_values is None:
        keys["init"] = 0.0
    for key, condition in method.ignores.items():
        if all(keys[other] == value for other, value in condition.items()):
            keys[key] = None

    budget = keys.get("episodes", keys.get("steps"))
    if budget is None:
        raise InputError("episodes=null means all of a log's. Give a number.")
    if budget == 0 and method.kind != PREDICTION:
        raise InputError("episodes=0 leaves nothing to measure. Give 1 or more.")
    if keys.get("burn_in") and keys["burn_in"] >= budget:
        raise InputError(f"burn_in={keys['burn_in']} leaves none of the {budget:,} episodes.")
    if keys.get("epsilon_final") is not None:
        if isinstance(keys["epsilon"], str):
            raise InputError(f"A linear decay starts from a number, not epsilon={keys['epsilon']}.")
        keys["epsilon_decay"] = keys["epsilon_decay"] or budget
    elif keys.get("epsilon_decay") and method.kind == CONTROL:
        raise InputError("epsilon_decay needs epsilon_final, the value that epsilon falls to.")


def _complete_for_log(method: Method, log: Log, keys: dict[str, Any]) -> None:
    if method.algorithm is None:
        raise InputError(f"algo={method.name} chooses its own actions, so it cannot use a log.")
    if not log.has_actions and (method.kind == CONTROL or "behavior" in keys):
        raise InputError(f"algo={method.name} needs actions, and these episodes have none.")
    if keys.get("behavior", "") is None:
        raise InputError(
            f"algo={method.name} needs the policy that made these episodes. "
            "Give behavior=uniform, or behavior=FILE.csv."
        )
    lengths = np.diff(log.first_step)
    if keys["episodes"] is None:
        keys["episodes"] = len(lengths)
    if keys["episodes"] > len(lengths):
        raise InputError(f"episodes={keys['episodes']}, but the log holds only {len(lengths):,}.")
    keys["max_episode_steps"] = keys["max_episode_steps"] or int(lengths.max())


@lru_cache(maxsize=4)
def _problem_digest(problem: Problem) -> str:
    if isinstance(problem, Stepped):
        return _stepped_digest(problem)
    fields = [getattr(problem, field.name) for field in dataclasses.fields(problem)]
    arrays = [array.tobytes() for array in fields if isinstance(array, np.ndarray)]
    return digest(*arrays, str(list(problem.states)), str(list(problem.actions)))


def _stepped_digest(problem: Stepped) -> str:
    """Its classes' files and the modules loaded beside them, as an edit may show in few runs."""
    from rlbench.envs.wrappers import layers_of

    with closing(problem.make()) as env:
        classes = [
            kind for layer in (*layers_of(env), env.unwrapped) for kind in type(layer).__mro__
        ]
    modules = (sys.modules.get(kind.__module__) for kind in classes)
    files = [Path(getattr(module, "__file__", None) or "") for module in modules]
    folders = {file.parent for file in files if is_own_file(str(file))}
    for name, module in sorted(own_modules().items()):
        file = Path(getattr(module, "__file__", None) or "")
        if name not in ("__main__", "__mp_main__", LOADED) and folders.intersection(file.parents):
            files.append(file)
    return digest(*(file.read_bytes() for file in dict.fromkeys(files) if file.is_file()))
