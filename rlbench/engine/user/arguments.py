"""What the arguments of a user's function mean, and the values that a setting gives them."""

import inspect
import math
import re
from collections.abc import Collection, Mapping
from typing import Any, Protocol

import numpy as np

from rlbench.engine.family import Asked
from rlbench.engine.keys import (
    ARM_KEYS,
    MEANINGS,
    OPTION_KEYS,
    POLICIES,
    SHARED_KEYS,
    Key,
    checked,
    is_number,
    spelled,
)
from rlbench.errors import InputError

_MEASURED = ("gamma", "epsilon", *POLICIES)  # rlbench uses these itself
TAKEN = (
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


class Function(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def keys(self) -> tuple[str, ...]:
        """The arguments that are hyperparameters."""

    @property
    def defaults(self) -> dict[str, Any]: ...
    @property
    def meanings(self) -> dict[str, str]:
        """Those that are rlbench's keys under other names, such as {"lr": "alpha"}."""


def is_taken(name: str) -> bool:
    """Whether rlbench has a key or a column of this name."""
    return re.sub("^(final|mean)_", "", name) in TAKEN


def default_of(parameter: inspect.Parameter) -> Any:
    default = parameter.default
    return default.item() if isinstance(default, np.generic) else default


def is_value(default: Any) -> bool:
    """Whether a key could spell it."""
    if isinstance(default, list | tuple):
        return len(default) > 0 and all(map(is_value, default))
    return default is None or isinstance(default, int | float | str)


def meanings_of(
    names: Collection[str], defaults: Mapping[str, Any], explores: bool
) -> dict[str, str]:
    """Of two names for one key, the longer is the less likely to mean something else."""
    meanings: dict[str, str] = {}
    for name in sorted(names, key=len, reverse=True):
        key = MEANINGS.get(name)
        is_free = key not in (*names, *meanings.values()) and (explores or key != "epsilon")
        if key and is_free and could_mean(key, defaults.get(name)):
            meanings[name] = key
    return meanings


def could_mean(key: str, default: Any) -> bool:
    """`mu=0.9` is no behavior, and `eps=1e-8` no rate of exploration."""
    if default is None or key in POLICIES:
        return default in (None, "uniform", "optimal")
    if key == "n":
        return type(default) is int and default > 0
    is_tiny = key == "epsilon" and type(default) is float and 0 < default < 1e-3
    return type(default) in (int, float) and 0 <= default <= 1 and not is_tiny


def values_of(function: Function, asked: Asked, declared: Mapping[str, Key]) -> dict[str, Any]:
    """The checked values of its hyperparameters. A rerun takes them as they were stored.

    An argument that is `declared` is rlbench's key, with its meaning and its range.
    """
    (config, given, _, is_rerun), values = asked, dict[str, Any]()
    for name in function.keys:
        if name in function.meanings and not (is_rerun and name in given):
            values |= _under_another_name(function, name, asked)
        elif name not in config:
            raise InputError(
                f"algo={function.name}: {name} has no default. Give it one, or add {name}=VALUE."
            )
        elif name in declared:
            values[name] = checked(name, config[name], declared)
        else:
            values[name] = _like(function.defaults.get(name), name, config[name])
    return values


def _under_another_name(function: Function, name: str, asked: Asked) -> dict[str, Any]:
    """An argument such as `lr` or `discount`. Its column has the name by which it was given."""
    key, config, given = function.meanings[name], asked.config, asked.given
    if name not in given and (key in given or name not in function.defaults):
        return {key: checked(key, config[key], SHARED_KEYS)}
    value, is_policy = config[name], key in POLICIES
    try:
        meant = checked(key, value, SHARED_KEYS)
    except InputError:
        meant = None
    is_own = is_number(value) if is_policy else meant is None  # such as mu=0.9, or steps=0
    if is_own:
        return {name: _like(function.defaults.get(name), name, value)}
    if key in _MEASURED and key in given and checked(key, config[key], SHARED_KEYS) != meant:
        raise InputError(f"algo={function.name}: {name} is its {key}. Give only one of them.")
    if is_policy or isinstance(meant, str) or name in TAKEN:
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
