"""Greedy play, apart from training: other environments, other random numbers, no learning."""

import numpy as np

from rlbench.algorithms.dqn.network import Network
from rlbench.algorithms.dqn.streams import Purpose, generators
from rlbench.arrays import Floats, Ints
from rlbench.families.deep.copies import Copies

LONG_EPISODE = 1000  # steps


def environment_seeds(seeds: Ints, purpose: Purpose, each: int = 1, step: int = 0) -> list[int]:
    """Seeds for Gymnasium's `reset`, `each` of them for every run."""
    streams = generators(seeds, purpose, step)
    return [seed for stream in streams for seed in stream.integers(2**63, size=each).tolist()]


def greedy_returns(
    q: Network, envs: Copies, seeds: Ints, step: int, may_loop: bool
) -> tuple[Floats, Ints]:
    """Each seed's mean undiscounted return over an episode in each copy, and how many were cut.

    Where a policy `may_loop` up to a distant cap, one long episode of each seed goes on first. If
    that is cut, the rest of its rewards stand for those of the seed's other long episodes.
    """
    episodes = len(envs.s) // len(seeds)
    envs.reset(environment_seeds(seeds, Purpose.EVALUATION, episodes, step), repeat=False)
    returns = np.zeros((len(seeds), episodes))
    running, timed_out = envs.running.reshape(returns.shape), envs.timed_out.reshape(returns.shape)

    def play(steps: float = np.inf) -> None:
        while steps > 0 and running.any():
            returns[:] += envs.step(q.values(envs.s).argmax(axis=1))[0].reshape(returns.shape)
            steps -= 1

    if may_loop:
        play(LONG_EPISODE)
        waiting, so_far = running.copy(), returns.copy()
        scouts = np.arange(len(seeds)), waiting.argmax(axis=1)
        waiting[scouts] = False
        running &= ~waiting
        play()
        loops = waiting & timed_out[scouts][:, None]
        returns += np.where(loops, (returns - so_far)[scouts][:, None], 0)
        running[:], timed_out[loops] = waiting & ~loops, True
    play()
    return returns.mean(axis=1), timed_out.sum(axis=1)
