"""The keys of a user's own algorithm: their defaults, and the values that they accept."""

import math
import re
from collections.abc import Callable
from typing import Any

from rlbench.engine.algorithm import CONTROL
from rlbench.engine.user.algorithm import UserAlgorithm, load_algorithm
from rlbench.engine.user.guards import USE_STEP_SIZE
from rlbench.errors import InputError
from rlbench.sweeps.keys import OPTION_KEYS, SEED_KEYS, checked, spelled
from rlbench.sweeps.setting import Method

# A function's argument of one of these names is rlbench's key, with its meaning and its range.
_SHARED = (
    *("alpha", "gamma", "epsilon", "n", "lam", "visit", "trace", "weighting"),
    *("policy", "behavior", "init", "episodes", "max_episode_steps"),
)
_TAKEN = (
    *(*OPTION_KEYS, *SEED_KEYS, "algo", "env", "experiment", "arms", "config_dir", "against"),
    *("epsilon_final", "epsilon_decay", "flip_at", "burn_in", "record_every", "regret"),
    *("watch_state", "watch_action", "episode", "step", "metric", "mean", "ci_low", "ci_high"),
    *("status", "state", "action", "value", "exact", "score", "diverged", "failed", "label"),
    *("table", "target", "error", "before", "after", "index", "rms", "estimate", "squared_error"),
    *("episode_return", "discounted_return", "episode_length", "first_action_share", "q_rms"),
    *("truncated_episodes", "greedy_optimal", "greedy_terminates", "greedy_regret", "eval_return"),
    *("by", "better", "tuning_seeds", "task", "contender", "setting", "settings_tried", "chosen"),
    *("unscored", "iqm", "iqm_low", "iqm_high", "edge", "tuning_doubt"),
)


def own_method(source: str | Callable[..., Any], name: str) -> Method:
    algorithm = load_algorithm(source, name)
    for key in algorithm.keys:
        if re.sub("^(final|mean)_", "", key) in _TAKEN:
            raise InputError(f"algo={name}: {key} is a key or a column of rlbench's. Rename it.")
    return Method(name, algorithm.kind, algorithm.keys, algorithm, {}, callable(source))


def own_values(method: Method, config: dict[str, Any]) -> dict[str, Any]:
    """The checked values of its hyperparameters."""
    algorithm, values = method.algorithm, {}
    assert isinstance(algorithm, UserAlgorithm)
    for key in algorithm.keys:
        if key not in config:
            raise InputError(
                f"algo={algorithm.name}: {key} has no default. Give it one, or add {key}=VALUE."
            )
        value = config[key]
        default = algorithm.defaults.get(key)
        values[key] = checked(key, value) if key in _SHARED else _like(default, key, value)

    if isinstance(values.get("alpha"), str) and "step_size" not in algorithm.snapshot.names:
        raise InputError(f"algo={algorithm.name} alpha={values['alpha']}: {USE_STEP_SIZE}.")
    decays = algorithm.kind == CONTROL and config.get("epsilon_final") is not None
    if "epsilon" in values and (isinstance(values["epsilon"], str) or decays):
        raise InputError(
            f"algo={algorithm.name} takes epsilon as an argument, so it cannot follow a schedule. "
            "Drop the argument, and call env.epsilon(s)."
        )
    return values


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
