"""Prints MushroomRL's steps per second for Q-learning on the cliff. Runs in the peers' Python."""

import time

import numpy as np
from mushroom_rl.algorithms.value import QLearning
from mushroom_rl.core import Core
from mushroom_rl.environments import FiniteMDP
from mushroom_rl.policy import EpsGreedy
from mushroom_rl.utils.parameters import Parameter

START, GOAL = 36, 47

p, r = np.zeros((2, 48, 4, 48))
for s in range(GOAL):  # a state without transitions is terminal
    for a, (down, right) in enumerate([(-1, 0), (0, 1), (1, 0), (0, -1)]):
        cell = 12 * np.clip(s // 12 + down, 0, 3) + np.clip(s % 12 + right, 0, 11)
        s_next, reward = (START, -100) if START < cell < GOAL else (cell, -1)
        p[s, a, s_next], r[s, a, s_next] = 1, reward
cliff = FiniteMDP(p, r, np.eye(48)[START], gamma=1.0)

steps = 0


def count(_):
    global steps
    steps += 1


began = time.perf_counter()
for seed in range(5):
    np.random.seed(seed)
    agent = QLearning(cliff.info, EpsGreedy(Parameter(0.1)), Parameter(0.5))
    Core(agent, cliff, callback_step=count).learn(n_episodes=500, n_steps_per_fit=1, quiet=True)
print(steps / (time.perf_counter() - began), "steps/s")
