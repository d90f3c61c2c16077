"""Schedules of epsilon. Each is a type, so that compiled code holds only the one in use."""

from typing import Any, NamedTuple

from rlbench.algorithms.schedules import falling
from rlbench.arrays import Floats
from rlbench.compiling import inlined, inlined_methods


@inlined
def _linear(start: float, final: float, done: int, decay: int) -> float:
    return final if done >= decay else start + (final - start) * done / decay


@inlined_methods
class ByEpisode(NamedTuple):
    """From `start` to `final` over `decay` episodes or, given a power, `falling` with them."""

    start: float = 0.0
    final: float = 0.0
    decay: int = 1
    power: float = 0.0
    scale: float = 1.0

    def begin_episode(self, run: Any) -> None:
        if self.power > 0:
            run.epsilon = falling(run.episode + 1.0, self.power, self.scale)
        else:
            run.epsilon = _linear(self.start, self.final, run.episode, self.decay)

    def rate(self, run: Any, s: int, is_choice: bool) -> float:
        """Epsilon in s. It `is_choice` if an action is being chosen there."""
        epsilon: float = run.epsilon
        return epsilon


@inlined_methods
class ByStep(NamedTuple):
    start: float
    final: float
    decay: int

    def begin_episode(self, run: Any) -> None:
        pass

    def rate(self, run: Any, s: int, is_choice: bool) -> float:
        return _linear(self.start, self.final, run.clock + run.steps, self.decay)


@inlined_methods
class ByVisit(NamedTuple):
    """Is `falling` with the choices in each state."""

    power: float
    visits: Floats
    scale: float = 1.0

    def begin_episode(self, run: Any) -> None:
        pass

    def rate(self, run: Any, s: int, is_choice: bool) -> float:
        count = self.visits[s] + 1
        self.visits[s] += is_choice
        return falling(count, self.power, self.scale)


Exploration = ByEpisode | ByStep | ByVisit
