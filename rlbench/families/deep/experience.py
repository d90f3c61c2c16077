"""Fixed transitions, and what DQN makes of them from fixed weights.

Stored results hold these outcomes, so nothing here may change.
"""

from dataclasses import replace

import numpy as np
import torch

from rlbench.algorithms.dqn.hyperparameters import Hyperparameters
from rlbench.algorithms.dqn.learning import dqn
from rlbench.algorithms.dqn.network import Network, Shape
from rlbench.arrays import Bools, Floats, Ints, Singles
from rlbench.families.deep.copies import Copies
from rlbench.families.deep.training import torch_settings

# No draw matters: there is no exploration, and a batch is the whole buffer.
USUAL = Hyperparameters(
    steps=30,
    gamma=0.9,
    hidden=[6],
    lr=0.05,
    lr_final=0.01,
    batch_size=4,
    buffer_size=1,
    learning_starts=5,
    train_every=2,
    target_period=7,
    replay=False,
    double=False,
    loss="mse",
    epsilon=0.0,
    epsilon_final=None,
    epsilon_decay=1,
)
VARIANTS = {
    "usual": USUAL,
    "double": replace(USUAL, double=True, loss="huber"),
    "replay": replace(USUAL, replay=True, target_period=1, train_every=1),
}


class _Script(Copies):
    """Every seventh step terminates, and the time limit cuts the episodes between."""

    def __init__(self) -> None:
        super().__init__(2, 2, time_limit=4)
        self._steps = 0

    def _start(self, i: int, seed: int | None) -> Singles:
        return np.sin([self._steps + 0.5, 3 * self._steps + 1], dtype=np.float32)

    def _advance(self, a: Ints, r: Floats, s_next: Singles, terminated: Bools, ends: Bools) -> None:
        t = self._steps = self._steps + 1
        r[:], s_next[:] = 2 * np.sin(t) - 0.7 * a, np.cos([1.3 * t, 2.1 * t])
        terminated[:] = ends[:] = t % 7 == 0


def learned(variant: str) -> Floats:
    """The final action values of two states."""
    hp, envs, seeds = VARIANTS[variant], _Script(), np.zeros(2, np.int64)
    with torch_settings():
        q = Network(Shape([2, *hp.hidden, 3]), len(seeds), torch.device("cpu"))
        for number, part in enumerate(part for layer in q.layers for part in layer):
            values = 0.6 * np.sin(2.3 * np.arange(part[0].numel()) + number)
            part[:] = torch.from_numpy(values.reshape(part.shape[1:]))
        envs.reset(seeds.tolist())
        for _ in dqn(q, envs, seeds, hp):
            pass
        states = np.array([[0.8, -0.3], [-0.5, 0.9]] * len(seeds), np.float32)
        return q.values(states)[:2].ravel().astype(float)
