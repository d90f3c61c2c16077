"""DQN's hyperparameters, and the schedules that they define."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Hyperparameters:
    steps: int
    gamma: float
    hidden: Sequence[int]
    lr: float
    lr_final: float | None
    batch_size: int
    buffer_size: int  # unused without replay
    learning_starts: int
    train_every: int
    target_period: int
    replay: bool
    double: bool
    loss: str
    epsilon: float
    epsilon_final: float | None
    epsilon_decay: int  # unused without epsilon_final

    @property
    def capacity(self) -> int:
        """How many transitions are kept. Without replay, only the latest batch."""
        return min(self.buffer_size, self.steps) if self.replay else self.batch_size

    def lr_at(self, t: int) -> float:
        return _linear(self.lr, self.lr_final, t - 1, self.steps)

    def epsilon_at(self, t: int) -> float:
        return _linear(self.epsilon, self.epsilon_final, t - 1, self.epsilon_decay)


def _linear(start: float, final: float | None, done: int, duration: int) -> float:
    return start if final is None else start + (final - start) * min(done / duration, 1.0)
