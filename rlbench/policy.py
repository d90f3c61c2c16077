"""A trained network as a greedy policy for plain Gymnasium. Needs no torch."""

import json
import logging
from collections.abc import Callable, Mapping
from itertools import takewhile
from os import PathLike
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers
from numpy.typing import ArrayLike
from safetensors import SafetensorError
from safetensors.numpy import load_file

from rlbench.arrays import Singles
from rlbench.envs.wrappers import layers_of
from rlbench.errors import InputError

Env = gymnasium.Env[Any, Any]

_KEEP_OBSERVATIONS = (gymnasium.ActionWrapper, gymnasium.RewardWrapper, wrappers.NormalizeReward)
_NORMALIZES = (
    "This policy normalizes raw observations as its training did. "
    "To play in an environment with NormalizeObservation, pass that as env=."
)


def state_vector(space: gymnasium.Space[Any]) -> Callable[[Any], ArrayLike]:
    """From an observation to the numbers that DQN stores: a vector, or the index of a one-hot."""
    if isinstance(space, spaces.Discrete):
        start = int(space.start)
        return lambda observation: (observation - start,)
    if isinstance(space, spaces.Box):
        return np.ravel
    return lambda observation: np.asarray(spaces.flatten(space, observation))


def normalizer_of(env: Env) -> Any:
    """Its NormalizeObservation wrapper, if it has one."""
    layers = layers_of(env)
    return next((each for each in layers if isinstance(each, wrappers.NormalizeObservation)), None)


def described_spaces(env: Env, first_action: int) -> bytes:
    """As JSON. Empty where observations are arrays or numbers from 0, and actions start at 0."""
    space, normalizer = env.observation_space, normalizer_of(env)
    above = takewhile(lambda layer: layer is not normalizer, layers_of(env) if normalizer else ())
    needs_env = any(not isinstance(layer, _KEEP_OBSERVATIONS) for layer in above)
    is_plain = isinstance(space, spaces.Box | spaces.Discrete) and not getattr(space, "start", 0)
    if is_plain and not (first_action or needs_env):
        return b""
    return json.dumps([_described(space), first_action, needs_env]).encode()


def _described(space: Any) -> list[Any] | None:
    """Enough to flatten its observations; None for a kind that only the environment can give."""
    if isinstance(space, spaces.Discrete):
        return ["Discrete", int(space.n), int(space.start)]
    if isinstance(space, spaces.MultiDiscrete):
        return ["MultiDiscrete", space.nvec.tolist(), space.start.tolist()]
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        return ["Box", space.shape]
    if isinstance(space, spaces.Tuple):
        return ["Tuple", *map(_described, space.spaces)]
    if isinstance(space, spaces.Dict):
        return ["Dict", *([key, _described(part)] for key, part in space.spaces.items())]
    return None


def _space(description: list[Any] | None) -> gymnasium.Space[Any]:
    match description:
        case ["Discrete" | "MultiDiscrete" as kind, size, start]:
            space: gymnasium.Space[Any] = getattr(spaces, kind)(size, start=start)
            return space
        case ["Box", shape]:
            return spaces.Box(-np.inf, np.inf, shape)
        case ["Tuple", *parts]:
            return spaces.Tuple(map(_space, parts))
        case ["Dict", *parts]:
            return spaces.Dict([(key, _space(part)) for key, part in parts])
    raise InputError("This policy needs its environment's observation space. Pass env=.")


class Policy:
    """Call it on an observation for the greedy action, and with `info` to honour its action mask.

    `saved` is one seed's share of a networks file; `weights` is the state_dict in it. If it was
    trained under NormalizeObservation, it takes raw observations, unless `env` has that wrapper:
    that is then set to the statistics of training.
    """

    def __init__(self, saved: Mapping[str, Any], env: Env | None = None) -> None:
        self.weights: dict[str, Singles] = {k: v for k, v in saved.items() if k[0].isdigit()}
        self._legal, self._columns = saved.get("legal"), saved.get("columns")
        self._layers = [
            (saved[f"{i}.weight"], saved[f"{i}.bias"]) for i in range(0, len(self.weights), 2)
        ]
        self._space = env.observation_space if env else None
        self._first_action = int(getattr(env.action_space, "start", 0)) if env else 0
        normalizer = normalizer_of(env) if env else None
        if "spaces" in saved:
            description, self._first_action, needs_env = json.loads(saved["spaces"].tobytes())
            self._space = self._space if env else _space(description)
            if needs_env and not normalizer:
                raise InputError(
                    "This policy was trained under NormalizeObservation and further wrappers. "
                    "Pass the wrapped environment as env=."
                )
        self._mean, self._sd = 0.0, 1.0
        if "observation_mean" in saved:
            mean, variance = saved["observation_mean"], saved["observation_variance"]
            if normalizer:
                normalizer.obs_rms.mean = mean
                normalizer.obs_rms.var = variance - normalizer.epsilon
                normalizer.update_running_mean = False
            else:
                self._mean, self._sd = mean.ravel(), np.sqrt(variance.ravel())
                if env is None:
                    logging.getLogger(__name__).warning(_NORMALIZES)

    def __call__(self, observation: Any, info: Mapping[str, Any] | None = None) -> int:
        return self._first_action + int(self.values(observation, info).argmax())

    def values(self, observation: Any, info: Mapping[str, Any] | None = None) -> Singles:
        """Q(s, a) for every action; minus infinity for one that is not legal."""
        x = state = self._input(observation)
        for weight, bias in self._layers[:-1]:
            x = np.maximum(weight @ x + bias, 0)
        weight, bias = self._layers[-1]
        q: Singles = weight @ x + bias
        if self._columns is not None:  # the network numbers only each state's legal actions
            q = np.append(q, np.float32(-np.inf))[self._columns[state.argmax()].astype(int)]
        elif (mask := (info or {}).get("action_mask")) is not None:
            q[np.asarray(mask) == 0] = -np.inf
        elif self._legal is not None:
            q[self._legal[state.argmax()] == 0] = -np.inf
        return q

    def _input(self, observation: Any) -> Singles:
        inputs = self._layers[0][0].shape[1]
        if self._space is not None:
            x = np.asarray(spaces.flatten(self._space, observation))
        elif isinstance(observation, int | np.integer):
            x = np.arange(max(inputs, observation + 1)) == observation
        else:
            x = np.ravel(observation)
        if len(x) != inputs:
            raise InputError(
                f"This network has {inputs} inputs, and the observation makes {len(x)}. "
                "Use the environment that it was trained on, and pass it as env=."
            )
        return np.asarray((x - self._mean) / self._sd, np.float32)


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
