"""A user's function as a sweep sees it: the defaults of its keys, and the values that they take."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any, cast

from rlbench.arrays import Ints
from rlbench.engine.block import Keys, Runner
from rlbench.engine.family import Asked, Family
from rlbench.engine.keys import ARM_KEYS, OPTION_KEYS, checked, is_number, spelled
from rlbench.engine.quantities import split
from rlbench.envs.model import Problem
from rlbench.errors import InputError
from rlbench.families import KEYS as EVERY_KEY
from rlbench.families import QUANTITIES
from rlbench.families.tabular import CONTROL, KEYS, experience
from rlbench.families.tabular.method import EXPLORATION, TabularMethod
from rlbench.families.tabular.user.algorithm import UserAlgorithm, load_algorithm
from rlbench.families.tabular.user.guards import USE_STEP_SIZE
from rlbench.families.tabular.user.reporting import names_among
from rlbench.families.tabular.user.trial import explores_through_env, try_out

# A function's argument of one of these names is rlbench's key, with its meaning and its range.
_SHARED = (
    *("alpha", "gamma", "epsilon", "n", "lam", "visit", "trace", "weighting"),
    *("policy", "behavior", "init", "episodes", "max_episode_steps"),
)
_MEASURED = ("gamma", "epsilon", "policy", "behavior")  # rlbench uses these itself
_TAKEN = (
    *(*OPTION_KEYS, *ARM_KEYS, "algo", "env", "experiment", "arms", "config_dir", "against"),
    *("epsilon_final", "epsilon_decay", "flip_at", "burn_in", "record_every", "regret"),
    *("watch_state", "watch_action", "episode", "step", "metric", "mean", "ci_low", "ci_high"),
    *("status", "state", "action", "value", "exact", "score", "diverged", "failed", "label"),
    *("table", "target", "error", "before", "after", "index", "rms", "estimate", "squared_error"),
    *("episode_return", "discounted_return", "episode_length", "first_action_share", "q_rms"),
    *("truncated_episodes", "greedy_optimal", "greedy_terminates", "greedy_regret", "eval_return"),
    *("by", "better", "tuning_seeds", "task", "contender", "setting", "settings_tried", "chosen"),
    *("unscored", "iqm", "iqm_low", "iqm_high", "edge", "tuning_doubt"),
)


class UserMethod(TabularMethod):
    algorithm: UserAlgorithm

    def __init__(self, family: Family, source: str | Callable[..., Any], name: str) -> None:
        algorithm = load_algorithm(source, name)
        for key in algorithm.keys:
            if re.sub("^(final|mean)_", "", key) in _TAKEN and key not in algorithm.meanings:
                raise InputError(
                    f"algo={name}: {key} is a key or a column of rlbench's. Rename it."
                )
        super().__init__(family, {"name": name, "kind": algorithm.kind}, algorithm)
        self.template = "q_learning" if algorithm.kind == CONTROL else "td0"
        self.defaults, self.is_from_python = algorithm.defaults, callable(source)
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
        # A control function may choose its actions without epsilon.
        takes_it = "epsilon" in (*algorithm.keys, *algorithm.meanings.values())
        is_kept = self.aim != CONTROL or takes_it or (asked.is_rerun and "epsilon" in asked.given)
        if not (is_kept or explores_through_env(algorithm, problem, keys)):
            for key in EXPLORATION:
                del keys[key]
        return keys

    def _hyperparameters(self, asked: Asked) -> dict[str, Any]:
        return _own_values(self.algorithm, asked)

    def _reported(self, problem: Problem, keys: Keys) -> dict[str, str]:
        learned, columns = experience.tried(self.algorithm, problem, keys), dict[str, str]()
        for name in names_among(learned.returned if learned else ()):
            column = re.sub(r"\W+", "_", name)
            taken = ("", "run_sd", *_TAKEN, *EVERY_KEY, *QUANTITIES, *keys, *columns.values())
            while split(column)[1] in taken or column in taken:
                column = f"own_{column}"
            columns[name] = column
        return columns

    def prepare(self, runs: Sequence[tuple[Runner, Ints]]) -> None:
        super().prepare(runs)
        try_out(self.algorithm, cast(Any, runs))


def _own_values(algorithm: UserAlgorithm, asked: Asked) -> dict[str, Any]:
    """The checked values of its hyperparameters. A rerun takes them as they were stored."""
    (config, given, _, is_rerun), values = asked, dict[str, Any]()
    for name in algorithm.keys:
        default = algorithm.defaults.get(name)
        if name in algorithm.meanings and not (is_rerun and name in given):
            values |= _under_another_name(algorithm, name, asked)
        elif name not in config:
            raise InputError(
                f"algo={algorithm.name}: {name} has no default. Give it one, or add {name}=VALUE."
            )
        elif name in _SHARED:
            values[name] = checked(name, config[name], KEYS)
        else:
            values[name] = _like(default, name, config[name])

    follows_schedules = {"step_size", "step_size_at"} & algorithm.snapshot.names
    if isinstance(values.get("alpha"), str) and not follows_schedules:
        raise InputError(f"algo={algorithm.name} alpha={values['alpha']}: {USE_STEP_SIZE}.")
    decays = algorithm.kind == CONTROL and config.get("epsilon_final") is not None
    if "epsilon" in values and (isinstance(values["epsilon"], str) or decays):
        raise InputError(
            f"algo={algorithm.name} takes epsilon as an argument, so it cannot follow a schedule. "
            "Drop the argument, and call env.epsilon(s)."
        )
    return values


def _under_another_name(algorithm: UserAlgorithm, name: str, asked: Asked) -> dict[str, Any]:
    """An argument such as `lr` or `discount`. Its column has the name by which it was given."""
    key, config, given = algorithm.meanings[name], asked.config, asked.given
    if name not in given and (key in given or name not in algorithm.defaults):
        return {key: checked(key, config[key], KEYS)}
    value, is_policy = config[name], key in ("policy", "behavior")
    try:
        meant = checked(key, value, KEYS)
    except InputError:
        meant = None
    is_own = is_number(value) if is_policy else meant is None  # such as mu=0.9, or steps=0
    if is_own:
        return {name: _like(algorithm.defaults.get(name), name, value)}
    if key in _MEASURED and key in given and checked(key, config[key], KEYS) != meant:
        raise InputError(f"algo={algorithm.name}: {name} is its {key}. Give only one of them.")
    if is_policy or isinstance(meant, str) or name in _TAKEN:
        return {key: meant}
    return {name: meant} | ({key: meant} if key in _MEASURED else {})


def _like(default: Any, key: str, value: Any) -> Any:
    """The value, if it is of the same kind as the default."""
    kind = _kind(value)
    if kind is None:
        raise InputError(f"{key}={spelled(value)} must be a number, a flag, text or a list.")
    if default is not None and value is not None and kind != _kind(default):
        raise InputError(f"{key}={spelled(value)} must be {_kind(default)}, as its default is.")
    if isinstance(default, float) and kind == "a number":
        return float(value)
    is_whole = isinstance(value, float) and value.is_integer()
    return int(value) if isinstance(default, int) and is_whole else value


def _kind(value: Any) -> str | None:
    if isinstance(value, bool):
        return "true or false"
    if isinstance(value, int | float):
        return None if math.isnan(value) else "a number"
    return {str: "text", list: "a list", type(None): "null"}.get(type(value))
