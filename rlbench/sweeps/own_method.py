"""The keys of a user's own algorithm: their defaults, and the values that they accept."""

import math
import re
from collections.abc import Callable, Collection
from typing import Any

from rlbench.engine.algorithm import CONTROL
from rlbench.engine.user.algorithm import UserAlgorithm, load_algorithm
from rlbench.engine.user.guards import USE_STEP_SIZE
from rlbench.engine.user.trial import explores_through_env
from rlbench.envs.model import Problem
from rlbench.errors import InputError
from rlbench.sweeps.keys import OPTION_KEYS, SEED_KEYS, checked, is_number, spelled
from rlbench.sweeps.setting import EXPLORATION, Method

# A function's argument of one of these names is rlbench's key, with its meaning and its range.
_SHARED = (
    *("alpha", "gamma", "epsilon", "n", "lam", "visit", "trace", "weighting"),
    *("policy", "behavior", "init", "episodes", "max_episode_steps"),
)
_MEASURED = ("gamma", "epsilon", "policy", "behavior")  # rlbench uses these itself
_TAKEN = (
    *(*OPTION_KEYS, *SEED_KEYS, "algo", "env", "experiment", "arms", "config_dir", "against"),
    *("epsilon_final", "epsilon_decay", "flip_at", "burn_in", "record_every", "regret"),
    *("watch_state", "watch_action", "episode", "step", "metric", "mean", "ci_low", "ci_high"),
    *("status", "state", "action", "value", "exact", "score", "diverged", "failed", "label"),
    *("table", "target", "error", "before", "after", "index", "rms", "estimate", "squared_error"),
    *("episode_return", "discounted_return", "episode_length", "first_action_share", "q_rms"),
    *("truncated_episodes", "greedy_optimal", "greedy_terminates", "greedy_regret", "eval_return"),
    *("by", "better", "tuning_seeds", "task", "contender", "setting", "settings_tried", "chosen"),
    *("unscored", "iqm", "iqm_low", "iqm_high", "edge", "tuning_doubt", "run_sd"),
)


def own_method(source: str | Callable[..., Any], name: str) -> Method:
    algorithm = load_algorithm(source, name)
    for key in algorithm.keys:
        if re.sub("^(final|late|mean)_", "", key) in _TAKEN and key not in algorithm.meanings:
            raise InputError(f"algo={name}: {key} is a key or a column of rlbench's. Rename it.")
    keys = tuple(key for key in algorithm.keys if key not in algorithm.meanings)
    return Method(name, algorithm.kind, keys, algorithm, {}, callable(source))


def own_values(
    method: Method, config: dict[str, Any], given: Collection[str], is_rerun: bool
) -> dict[str, Any]:
    """The checked values of its hyperparameters. `given` are the keys that were overridden.

    A rerun takes its keys as they were stored.
    """
    algorithm, values = method.algorithm, dict[str, Any]()
    assert isinstance(algorithm, UserAlgorithm)
    for name in algorithm.keys:
        default = algorithm.defaults.get(name)
        if name in algorithm.meanings and not (is_rerun and name in given):
            values |= _under_another_name(algorithm, name, config, given)
        elif name not in config:
            raise InputError(
                f"algo={algorithm.name}: {name} has no default. Give it one, or add {name}=VALUE."
            )
        elif name in _SHARED:
            values[name] = checked(name, config[name])
        else:
            values[name] = _like(default, name, config[name])

    if isinstance(values.get("alpha"), str) and "step_size" not in algorithm.snapshot.names:
        raise InputError(f"algo={algorithm.name} alpha={values['alpha']}: {USE_STEP_SIZE}.")
    decays = algorithm.kind == CONTROL and config.get("epsilon_final") is not None
    if "epsilon" in values and (isinstance(values["epsilon"], str) or decays):
        raise InputError(
            f"algo={algorithm.name} takes epsilon as an argument, so it cannot follow a schedule. "
            "Drop the argument, and call env.epsilon(s)."
        )
    return values


def _under_another_name(
    algorithm: UserAlgorithm, name: str, config: dict[str, Any], given: Collection[str]
) -> dict[str, Any]:
    """An argument such as `lr` or `discount`. Its column has the name by which it was given."""
    key = algorithm.meanings[name]
    if name not in given and (key in given or name not in algorithm.defaults):
        return {key: checked(key, config[key])}
    value, is_policy = config[name], key in ("policy", "behavior")
    try:
        meant = checked(key, value)
    except InputError:
        meant = None
    is_own = is_number(value) if is_policy else meant is None  # such as mu=0.9, or steps=0
    if is_own:
        return {name: _like(algorithm.defaults.get(name), name, value)}
    if key in _MEASURED and key in given and checked(key, config[key]) != meant:
        raise InputError(f"algo={algorithm.name}: {name} is its {key}. Give only one of them.")
    if is_policy or isinstance(meant, str) or name in _TAKEN:
        return {key: meant}
    return {name: meant} | ({key: meant} if key in _MEASURED else {})


def drop_unused_exploration(method: Method, problem: Problem, keys: dict[str, Any]) -> None:
    """A control function may choose its actions without epsilon."""
    algorithm = method.algorithm
    assert isinstance(algorithm, UserAlgorithm)
    takes_it = "epsilon" in (*algorithm.keys, *algorithm.meanings.values())
    if method.kind == CONTROL and not (takes_it or explores_through_env(algorithm, problem, keys)):
        for key in EXPLORATION:
            del keys[key]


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
