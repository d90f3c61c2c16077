"""Prints MushroomRL's steps per second for tile-coded SARSA. Runs in the peers' Python."""

import math
import time

import numpy as np
from mushroom_rl.algorithms.value import SARSALambdaContinuous
from mushroom_rl.approximators.parametric import LinearApproximator
from mushroom_rl.core import Core, Environment, MDPInfo
from mushroom_rl.features import Features
from mushroom_rl.features.tiles import Tiles
from mushroom_rl.policy import EpsGreedy
from mushroom_rl.utils import spaces
from mushroom_rl.utils.parameters import Parameter

LOW, HIGH = np.array([-1.2, -0.07]), np.array([0.5, 0.07])


class Car(Environment):
    """Leaner than Gymnasium's, so that the time is the learner's."""

    steps = 0

    def reset(self, state=None):
        self.x, self.v = np.random.uniform(-0.6, -0.4), 0.0
        return np.array([self.x, self.v])

    def step(self, action):
        self.steps += 1
        self.v = min(
            max(self.v + 0.001 * (action[0] - 1) - 0.0025 * math.cos(3 * self.x), -0.07), 0.07
        )
        self.x = min(max(self.x + self.v, -1.2), 0.5)
        self.v *= self.x > -1.2
        return np.array([self.x, self.v]), -1.0, self.x >= 0.5, {}


np.random.seed(0)
car = Car(MDPInfo(spaces.Box(LOW, HIGH), spaces.Discrete(3), 1.0, 5000))
features = Features(tilings=Tiles.generate(8, [8, 8], LOW, HIGH))
shape = {"input_shape": (features.size,), "output_shape": (3,), "n_actions": 3}
# It has no one-step SARSA on features, so this is SARSA(0).
agent = SARSALambdaContinuous(
    car.info,
    EpsGreedy(Parameter(0.0)),
    LinearApproximator,
    Parameter(0.5 / 8),
    0.0,
    features,
    shape,
)
began = time.perf_counter()
Core(agent, car).learn(n_episodes=50, n_steps_per_fit=1, quiet=True)
print(car.steps / (time.perf_counter() - began), "steps/s")
