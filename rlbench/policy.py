"""A trained network as a greedy policy for plain Gymnasium. Needs no torch."""

from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike
from safetensors import SafetensorError
from safetensors.numpy import load_file

from rlbench.arrays import Singles
from rlbench.errors import InputError

Env = gymnasium.Env[Any, Any]


def state_vector(space: gymnasium.Space[Any]) -> Callable[[Any], ArrayLike]:
    """From an observation to the numbers that DQN stores: a vector, or the index of a one-hot."""
    if isinstance(space, spaces.Discrete):
        start = int(space.start)
        return lambda observation: (observation - start,)
    if isinstance(space, spaces.Box):
        return np.ravel
    return lambda observation: np.asarray(spaces.flatten(space, observation))


class Policy:
    """Call it on an observation for the greedy action.

    `weights` is one seed's state_dict. Give `env` if its observations are neither arrays nor
    numbers from 0, or if its actions are not numbered from 0.
    """

    def __init__(self, weights: Mapping[str, Singles], env: Env | None = None) -> None:
        self.weights = {name: array for name, array in weights.items() if name != "legal"}
        self._legal = weights.get("legal")
        self._layers = [
            (weights[f"{i}.weight"], weights[f"{i}.bias"]) for i in range(0, len(self.weights), 2)
        ]
        self._space = env.observation_space if env else None
        self._first_action = int(getattr(env.action_space, "start", 0)) if env else 0

    def __call__(self, observation: Any) -> int:
        return self._first_action + int(self.values(observation).argmax())

    def values(self, observation: Any) -> Singles:
        """Q(s, a) for every action; minus infinity for one that is not legal."""
        x = state = self._input(observation)
        for weight, bias in self._layers[:-1]:
            x = np.maximum(weight @ x + bias, 0)
        weight, bias = self._layers[-1]
        q: Singles = weight @ x + bias
        if self._legal is not None:
            q[self._legal[state.argmax()] == 0] = -np.inf
        return q

    def _input(self, observation: Any) -> Singles:
        inputs = self._layers[0][0].shape[1]
        if self._space is not None:
            x = np.asarray(spaces.flatten(self._space, observation), np.float32)
        elif isinstance(observation, int | np.integer):
            x = (np.arange(max(inputs, observation + 1)) == observation).astype(np.float32)
        else:
            x = np.asarray(observation, np.float32).ravel()
        if len(x) != inputs:
            raise InputError(
                f"This network has {inputs} inputs, and the observation makes {len(x)}. "
                "Use the environment that it was trained on, and pass it as env=."
            )
        return x


def policy_of(
    networks: Mapping[str, Any], seed: int | None = None, env: Env | None = None
) -> Policy:
    """One seed's policy, by default the first, from a setting's stacked weights and `seeds`."""
    seeds = networks["seeds"].tolist()
    if seed is not None and seed not in seeds:
        raise InputError(
            f"No network has seed {seed}. The {len(seeds)} run from {min(seeds)} to {max(seeds)}."
        )
    row = 0 if seed is None else seeds.index(seed)
    return Policy({name: each[row] for name, each in networks.items() if name != "seeds"}, env)


def load_policy(
    file: str | PathLike[str], seed: int | None = None, env: Env | None = None
) -> Policy:
    """One seed's policy from a file in a sweep's `networks` folder."""
    try:
        networks = load_file(file)
    except (OSError, SafetensorError) as error:
        raise InputError(f"Cannot read networks from {file}: {error}") from error
    if not {"seeds", "0.weight"} <= networks.keys():
        raise InputError(f"{file} does not hold networks saved by algo=dqn.")
    return policy_of(networks, seed, env)
