"""Small environments, each with a habit that real ones have."""

import random
import time

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple

MODULE_GENERATOR = np.random.default_rng()


class Bandit(gymnasium.Env):
    """One choice, which pays its number and some noise."""

    observation_space, action_space = Discrete(2), Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 1, action + self.noise(), True, False, {}

    def noise(self):
        return 0.0


class FromNumpy(Bandit):
    def noise(self):
        return np.random.normal()


class FromPython(Bandit):
    def noise(self):
        return random.gauss()


class FromTorch(Bandit):
    def noise(self):
        import torch

        return torch.randn(()).item()


class FromModule(Bandit):
    def noise(self):
        return MODULE_GENERATOR.normal()


class FromClassSpace(Bandit):
    spread = Box(-1, 1, ())

    def noise(self):
        return float(self.spread.sample())


class FromUntoldNpRandom(Bandit):
    def noise(self):
        return self.np_random.normal()


class FromEntropy(Bandit):
    def noise(self):
        return np.random.default_rng().normal()


class Arm:
    def __init__(self):
        self.rng = np.random.RandomState(0)


class FromFixedPart(Bandit):
    def __init__(self):
        self.arms = [Arm()]

    def noise(self):
        return self.arms[0].rng.normal()


class FromSmallSeed(Bandit):
    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.rng = np.random.RandomState(seed)
        return 0, {}

    def noise(self):
        return self.rng.normal()


class DrawnOnce(Bandit):
    """Its prize is drawn as it is made."""

    def __init__(self):
        self.prize = np.random.normal()

    def noise(self):
        return self.prize


class FromClock(Bandit):
    def noise(self):
        return time.perf_counter()


class SameEveryEpisode(FromUntoldNpRandom):
    def reset(self, *, seed=None, options=None):
        gymnasium.Env.reset(self, seed=7)
        return 0, {}


class Gate(gymnasium.Env):
    """Two steps. Each action pays its number less 4, and the best one is never legal."""

    observation_space, action_space = Discrete(3), Discrete(4)
    masks = ((0, 1, 1, 0), (1, 0, 1, 0))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.s = 0
        return 0, self.info()

    def info(self):
        self.mask = self.masks[self.s]
        return {"action_mask": np.array(self.mask, np.int8)}

    def step(self, action):
        reward = action - 4.0 if self.mask[action] else 100.0
        self.s += 1
        return self.s, reward, self.s == 2, False, self.info() if self.s < 2 else {}


class Lottery(Gate):
    """In its second state one action of the first two is legal, at random."""

    def info(self):
        self.mask = np.eye(4)[self.np_random.integers(2)] if self.s else (1, 0, 0, 0)
        return {"action_mask": self.mask}


class Parity(gymnasium.Env):
    """Shows a number from 3 to 6, and pays 1 for action 10 if it is even, or 11 if it is odd."""

    observation_space, action_space = Discrete(4, start=3), Discrete(2, start=10)
    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        self.s = 3
        return self.seen(), {}

    def step(self, action):
        reward = float(action == 10 + self.s % 2)
        self.s += 1
        return self.seen(), reward, self.s == 6, False, {}

    def seen(self):
        return self.s

    def render(self):
        return np.full((4, 4, 3), 40 * self.s, np.uint8)


class NamedParity(Parity):
    observation_space = Dict(
        [
            ("z", Tuple([Discrete(4, start=3), Box(0, 1, (2,))])),
            ("a", MultiDiscrete([2], start=[5])),
        ]
    )

    def seen(self):
        return {"z": (min(self.s, 6), np.zeros(2, np.float32)), "a": np.array([5])}


class FarParity(Parity):
    """A network can tell its observations apart only once they are normalized."""

    observation_space = Box(0, 2000, (1,))

    def seen(self):
        return np.array([1000 + self.s % 2], np.float32)


class Timed(Bandit):
    """Pays 1 a step, and ends by itself after `length` steps, or never."""

    def __init__(self, length=None):
        self.length = length

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        return 0, 1.0, self.steps == self.length, False, {}


if "Parity-v0" not in gymnasium.registry:
    gymnasium.register("Parity-v0", Parity)
