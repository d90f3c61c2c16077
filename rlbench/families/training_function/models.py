"""Other libraries' models, as functions of the environment's own observations."""

import copy
import sys
from collections.abc import Callable
from itertools import takewhile
from typing import Any

import numpy as np
from gymnasium import ObservationWrapper

from rlbench.envs.wrappers import layers_of
from rlbench.families.training_function.measured_env import MeasuredEnv


def as_function(model: Any) -> Callable[[Any], Any] | None:
    if hasattr(model, "predict"):
        return _predicting(model)
    if (torch := sys.modules.get("torch")) and isinstance(model, torch.nn.Module):
        return lambda observation: model(torch.tensor(np.array([observation], np.float32)))
    return model if callable(model) else None


def _predicting(model: Any) -> Callable[[Any], Any]:
    """A Stable-Baselines3 model saw observations through the wrappers that its function added."""
    changes = []
    if (vector := getattr(model, "env", None)) is not None and hasattr(vector, "envs"):
        added = takewhile(
            lambda layer: not isinstance(layer, MeasuredEnv), layers_of(vector.envs[0])
        )
        for layer in reversed(list(added)):
            if isinstance(layer, ObservationWrapper):
                frozen: Any = copy.copy(layer)
                frozen.update_running_mean = False
                changes.append(frozen.observation)
        if (normalizer := model.get_vec_normalize_env()) is not None:
            changes.append(normalizer.normalize_obs)

    def predict(observation: Any) -> Any:
        for change in changes:
            observation = change(observation)
        return model.predict(observation, deterministic=True)

    return predict
