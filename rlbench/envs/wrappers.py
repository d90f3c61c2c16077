"""The wrappers around a Gymnasium environment."""

import copy
from typing import Any

import gymnasium
import numpy as np


def layers_of(env: gymnasium.Env[Any, Any]) -> list[Any]:
    """Outermost first."""
    return [env, *layers_of(env.env)] if isinstance(env, gymnasium.Wrapper) else []


def copy_statistics(env: gymnasium.Env[Any, Any], training: gymnasium.Env[Any, Any]) -> None:
    """Gives each wrapper what its twin has found out in training, and stops it from updating."""
    twins = layers_of(training)
    for layer in layers_of(env):
        if twin := next((each for each in twins if type(each) is type(layer)), None):
            twins.remove(twin)
            found = {k: v for k, v in vars(twin).items() if k != "env" and _is_statistic(v)}
            vars(layer).update(copy.deepcopy(found))
        if hasattr(layer, "update_running_mean"):
            layer.update_running_mean = False


def _is_statistic(value: Any) -> bool:
    """A number, an array, or an object of nothing else, such as a running mean."""
    parts = getattr(value, "__dict__", None)
    numeric = int | float | np.number | np.ndarray
    return all(isinstance(part, numeric) for part in (parts.values() if parts else [value]))
