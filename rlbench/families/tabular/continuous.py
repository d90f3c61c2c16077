"""Worlds whose observations are continuous, and are read as a bin or as features."""

from typing import Any, NamedTuple

import numpy as np

from rlbench.algorithms.approximation import Active
from rlbench.arrays import Floats, padded
from rlbench.compiling import Kernel, inlined_methods
from rlbench.engine.coders import Tiles
from rlbench.engine.measures import Measures
from rlbench.engine.meter import RUN
from rlbench.engine.randomness import uniform
from rlbench.envs.dynamics import Dynamics
from rlbench.envs.model import Stepped
from rlbench.families.tabular.borrowing import borrowed
from rlbench.families.tabular.exploration import ByEpisode
from rlbench.families.tabular.simulator import Simulator
from rlbench.families.tabular.worlds import Move


@inlined_methods
class Simulated(NamedTuple):
    """Runs a problem's own equations, and leaves each observation in `point`."""

    dynamics: Dynamics
    state: Floats
    point: Floats

    def start(self, run: Any) -> int:
        low, high = self.dynamics.low, self.dynamics.high
        for k in range(len(low)):
            self.state[k] = low[k] + (high[k] - low[k]) * uniform(run)
        self.dynamics.sense(self.state, self.point)
        return 0

    def move(self, run: Any, a: int) -> Move:
        r, terminated = self.dynamics.advance(self.state, a)
        self.dynamics.sense(self.state, self.point)
        return 0, r, terminated, False

    def allows(self, s: int, a: int) -> bool:
        return True


@inlined_methods
class Observed(NamedTuple):
    """`source` leaves an observation in `point`, and `reader` makes a state of it."""

    source: Any
    point: Floats
    reader: Any

    def start(self, run: Any) -> int:
        self.reader.turn(True)
        self.source.start(run)
        return int(self.reader.state_at(self.point) + 0)

    def move(self, run: Any, a: int) -> Move:
        self.reader.turn(False)
        _, r, terminated, truncated = self.source.move(run, a)
        return int(self.reader.state_at(self.point) + 0), r, terminated, truncated

    def scripted_action(self, run: Any) -> int:
        return -1

    def allows(self, s: int, a: int) -> bool:
        allowed: bool = self.source.allows(s, a)
        return allowed


@inlined_methods
class Bins(NamedTuple):
    """A reader for tables: bins are a single tiling."""

    tiles: Tiles
    found: Active

    def turn(self, is_first: bool) -> None:
        pass

    def state_at(self, point: Floats) -> int:
        self.tiles.encode(point, self.found, 0)
        s: int = self.found.feature[0, 0]
        return s


def bins_of(problem: Stepped) -> Bins:
    assert problem.box
    low, high, bins, _ = problem.box
    assert bins is not None
    return Bins(Tiles.over(low, high, bins, 1), Active(padded(1, np.uint32)[None], (1.0,)))


def simulated(problem: Stepped, reader: Any) -> Observed:
    assert problem.dynamics and problem.box
    point = padded(len(problem.box.low), problem.box.dtype)
    state = padded(len(problem.dynamics.low))
    return Observed(Simulated(problem.dynamics, state, point), point, reader)


def greedy_return(
    measures: Measures, reader: Any, Q: Any, seed: int, spent: int
) -> tuple[float, int]:
    """As `sampled_return`, by a problem's own equations."""
    assert isinstance(measures.problem, Stepped)
    world: Any = simulated(measures.problem, reader)
    run, counts = padded(1, RUN).view(np.recarray)[0], np.full(Q.shape[0], Q.shape[1])
    env = Simulator(world, run, counts, ByEpisode(), 1.0)
    with np.errstate(all="ignore"):
        return _greedy_episodes(env, Q, seed, spent, measures.eval_episodes, measures.eval_steps)


@Kernel
def _greedy_episodes(
    env: Simulator, Q: Floats, seed: int, spent: int, episodes: int, limit: int
) -> tuple[float, int]:
    env, Q = borrowed((env, Q))
    total, cut = 0.0, 0
    for episode in range(episodes):
        number: Any = np.int64(-1 - spent * episodes - episode)  # training counts upward
        env.prepare(seed, number, limit)
        s = env.reset()
        while env.run.legal_actions:
            s = env.step(env.greedy(Q, s))[0]
        total, cut = total + env.run.total, cut + env.run.truncated
    return total / episodes, cut
