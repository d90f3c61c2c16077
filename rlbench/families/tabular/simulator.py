"""The `env` that algorithms are given: a world, plus exploration, time limit and bookkeeping."""

from typing import Any, NamedTuple

import numpy as np

from rlbench.algorithms.acting import NO_ACTION, max_value
from rlbench.arrays import Floats, Ints
from rlbench.compiling import inlined_methods
from rlbench.engine.meter import clear_episode, count_step
from rlbench.engine.randomness import stream, uniform
from rlbench.families.tabular.exploration import Exploration
from rlbench.families.tabular.gauges import Gauges, NoGauges
from rlbench.families.tabular.preferences import (
    Preferences,
    count_try,
    preferred_action,
    preferred_chance,
    preferred_value,
)
from rlbench.families.tabular.worlds import Move, World

GRID_ACTIONS = 4  # the compiler unrolls a loop over a constant, which saves a tenth of a step


@inlined_methods
class Simulator(NamedTuple):
    """Implements algorithms.acting.Env, which documents the methods."""

    world: World
    run: Any  # has the fields of meter.RUN
    action_counts: Ints
    exploration: Exploration
    gamma: float
    gauges: Gauges | NoGauges = NoGauges()
    preferences: Preferences | None = None  # with these, epsilon is 0

    def prepare(self, seed: int, episode: int, limit: int) -> None:
        run = self.run
        run.seed, run.episode, run.stream = seed, episode, stream(seed, episode)
        run.legal_actions, run.limit = 0, limit
        clear_episode(run)
        self.exploration.begin_episode(run)

    def reset(self) -> int:
        run = self.run
        if run.steps > 0:
            raise ValueError("env.reset() was called twice: the function must play one episode")
        s = self.world.start(run)
        run.first_state, run.state, run.legal_actions = s, s, self.action_counts[s]
        return s

    def reset_at(self, s: int) -> None:
        self.reset()
        run = self.run
        run.first_state, run.state, run.legal_actions = s, s, self.action_counts[s]

    def step(self, a: int) -> Move:
        run = self.run
        if a < 0 or np.uint64(a) >= run.legal_actions:
            if run.legal_actions == 0:
                raise ValueError("env.step() was called outside an episode: stop when it ends")
            raise IndexError("env.step() was given an action that this state does not have")
        self.gauges.before_step(run, a)
        s = run.state
        s_next, r, terminated, truncated = self.world.move(run, a)
        count_try(self.preferences, s, a)
        if run.steps == 0:
            run.first_action = a
        run.state = s_next
        count_step(run, r, self.gamma)
        if terminated or truncated or run.steps >= run.limit:
            run.legal_actions, run.truncated = 0, not terminated
            return s_next, r, terminated, not terminated
        run.legal_actions = self.action_counts[s_next]
        return s_next, r, False, False

    def epsilon_greedy(self, Q: Floats, s: int) -> int:
        ended = self.run.legal_actions == 0 and not self.run.truncated
        epsilon = self.exploration.rate(self.run, s, not ended)
        a = self.world.scripted_action(self.run)
        if a < 0:
            a = preferred_action(self.preferences, self, Q, s)
        if a >= 0:
            return a
        if uniform(self.run) < epsilon:
            while True:  # only a mask can turn a draw down
                a = int(uniform(self.run) * self.action_counts[s])
                if self.world.allows(s, a):
                    return a
        return self.best_action(Q, s)

    def preferred_value(self, Q: Floats, s: int) -> float:
        return preferred_value(self.preferences, self, Q, s)

    def action_and_chance(self, Q: Floats, s: int) -> tuple[int, float]:
        epsilon, count = self.epsilon(s), 0  # before the choice, which a schedule may count
        for b in range(Q.shape[1]):
            count += self.allows(s, b)
        a = self.epsilon_greedy(Q, s)
        return a, epsilon / count + (1 - epsilon) * preferred_chance(
            self.preferences, self, Q, s, a
        )

    def greedy(self, Q: Floats, s: int) -> int:
        # Tries first without branches, which a processor mispredicts when tables alternate.
        top, best, ties = max_value(Q, s), 0, 0
        for a in range(Q.shape[1]):
            ties += Q[s, a] == top
            best += a * (Q[s, a] == top)
        return best if ties == 1 and self.world.allows(s, best) else self.best_action(Q, s)

    def best_action(self, Q: Floats, s: int) -> int:
        if Q.shape[1] == GRID_ACTIONS:
            return self.best_among(Q, s, GRID_ACTIONS)
        return self.best_among(Q, s, Q.shape[1])

    def best_among(self, Q: Floats, s: int, width: int) -> int:
        best = a = self.first_action(s)
        best_value, ties = Q[s, a], 1
        while a + 1 < width:  # unlike `range`, this shows the compiler that a is not negative
            a += 1
            if not self.world.allows(s, a):
                continue
            if Q[s, a] > best_value:
                best, best_value, ties = a, Q[s, a], 1
            elif Q[s, a] == best_value and a < self.action_counts[s]:  # a diverged Q is -inf too
                ties += 1
                if uniform(self.run) * ties < 1:
                    best = a
        return best

    def max_value(self, Q: Floats, s: int) -> float:
        if Q.shape[1] == GRID_ACTIONS:
            return self.max_among(Q, s, GRID_ACTIONS)
        return self.max_among(Q, s, Q.shape[1])

    def max_among(self, Q: Floats, s: int, width: int) -> float:
        a = self.first_action(s)
        best: float = Q[s, a]
        while a + 1 < width:
            a += 1
            best = Q[s, a] if Q[s, a] > best and self.world.allows(s, a) else best
        return best

    def first_action(self, s: int) -> int:
        a = 0
        while not self.world.allows(s, a):
            a += 1
        return a

    def allows(self, s: int, a: int) -> bool:
        is_counted: bool = a < self.action_counts[s]
        return is_counted and self.world.allows(s, a)

    def sample(self, policy: Floats, s: int) -> int:
        u, cumulative, a = uniform(self.run), 0.0, 0
        for b in range(policy.shape[1]):
            cumulative += policy[s, b]
            a += u >= cumulative
        if cumulative == 0:
            raise ValueError(NO_ACTION)
        while a == policy.shape[1] or policy[s, a] == 0:  # rounding left the sum just short of u
            a -= 1
        return a

    def epsilon(self, s: int) -> float:
        return self.exploration.rate(self.run, s, False)

    def action_count(self, s: int) -> int:
        count: int = self.action_counts[s]
        return count

    def random(self) -> float:
        return uniform(self.run)
