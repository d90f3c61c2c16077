"""DQN, numbered as the 15 steps of Yan's slide."""

from collections.abc import Iterator
from typing import Protocol

from torch import Tensor

from rlbench.algorithms.dqn.backward import Optimiser
from rlbench.algorithms.dqn.exploration import EpsilonGreedy
from rlbench.algorithms.dqn.hyperparameters import Hyperparameters
from rlbench.algorithms.dqn.network import Network
from rlbench.algorithms.dqn.replay import Batch, ReplayBuffer
from rlbench.arrays import Bools, Floats, Ints, Singles


class Environments(Protocol):
    """One environment for each seed. Each starts a new episode as soon as one ends."""

    @property
    def s(self) -> Singles:
        """The states to act in."""

    def step(self, a: Ints) -> tuple[Floats, Singles, Bools]:
        """The rewards, the states that followed even if an episode ended, and `terminated`."""


def dqn(q: Network, envs: Environments, seeds: Ints, hp: Hyperparameters) -> Iterator[int]:
    """Train `q`, which starts with random weights (step 1). Yields the count of steps taken."""
    q_target = q.copy() if hp.target_period > 1 else q  # 2
    buffer = ReplayBuffer(seeds, envs.s.shape[1], hp)  # 3
    optimiser = Optimiser(q, hp.batch_size, hp.loss)
    epsilon_greedy = EpsilonGreedy(seeds)

    for t in range(1, hp.steps + 1):  # 4, 6, 14, 15: the seeds' episodes end at different times
        s = envs.s  # 5
        a = epsilon_greedy(q.values(s), hp.epsilon_at(t))  # 7
        r, s_next, terminated = envs.step(a)  # 8
        buffer.store(s, a, r, s_next, terminated)  # 9
        if t >= hp.learning_starts and t % hp.train_every == 0:
            batch = buffer.sample(q.device)  # 10
            y = targets(q, q_target, batch, hp)  # 11
            optimiser.minimise_loss(batch.s, batch.a, y, hp.lr_at(t))  # 12
        if t % hp.target_period == 0:
            q_target.parameters.copy_(q.parameters)  # 13
        yield t


def targets(q: Network, q_target: Network, batch: Batch, hp: Hyperparameters) -> Tensor:
    """y = r + gamma max Q-(s', a'), or r alone on termination. A time limit bootstraps."""
    if hp.double:  # van Hasselt, Guez and Silver (2016): one network chooses, the other values
        a_next = q(batch.s_next).max(dim=2, keepdim=True).indices
        v_next = q_target(batch.s_next).gather(2, a_next)
    else:
        v_next = q_target(batch.s_next).amax(dim=2, keepdim=True)
    return batch.r + hp.gamma * v_next * (1 - batch.terminated)
