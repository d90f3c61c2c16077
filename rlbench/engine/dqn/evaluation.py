"""Greedy play, apart from training: other environments, other random numbers, no learning."""

import numpy as np

from rlbench.algorithms.dqn.network import Network
from rlbench.algorithms.dqn.streams import Purpose, generators
from rlbench.arrays import Floats, Ints
from rlbench.engine.dqn.environments import Copies


def environment_seeds(seeds: Ints, purpose: Purpose, each: int = 1, step: int = 0) -> list[int]:
    """Seeds for Gymnasium's `reset`, `each` of them for every run."""
    streams = generators(seeds, purpose, step)
    return [seed for stream in streams for seed in stream.integers(2**63, size=each).tolist()]


def greedy_returns(q: Network, envs: Copies, seeds: Ints, step: int) -> Floats:
    """Each seed's mean undiscounted return, over one episode in each of its copies."""
    episodes = len(envs.s) // len(seeds)
    envs.reset(environment_seeds(seeds, Purpose.EVALUATION, episodes, step), repeat=False)
    returns = np.zeros(len(envs.s))
    while envs.running.any():
        returns += envs.step(q.values(envs.s).argmax(axis=1))[0]
    means: Floats = returns.reshape(len(seeds), episodes).mean(axis=1)
    return means
