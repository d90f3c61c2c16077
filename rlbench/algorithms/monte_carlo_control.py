"""Monte Carlo control that learns the greedy policy's values, and updates at the episode's end.

At a time limit, the return goes on with the last state's highest value. Sections are those of
Sutton and Barto, 2nd edition.
"""

from typing import NamedTuple

import numpy as np

from rlbench.algorithms.acting import Env, columns, pairs
from rlbench.algorithms.memory import Room
from rlbench.algorithms.returns import Visit, returns, visit_times
from rlbench.algorithms.schedules import StepSize, step_size
from rlbench.arrays import Floats, Ints
from rlbench.compiling import inlined, inlined_methods
from rlbench.envs.model import Mdp
from rlbench.exact import reachable


@inlined_methods
class Starts(NamedTuple):
    """The pairs that episodes can reach, each as likely to begin one."""

    state: Ints
    action: Ints

    @classmethod
    def new(cls, room: Room) -> Starts:
        problem = room.problem
        can_reach = reachable(problem)[:, None] if isinstance(problem, Mdp) else True
        return cls(*map(np.ascontiguousarray, np.nonzero(problem.legal & can_reach)))

    def any_pair(self, u: float) -> tuple[int, int]:
        i = int(u * len(self.state))
        return self.state[i], self.action[i]


@inlined
def mc_es(Q: Floats, env: Env, starts: Starts, alpha: StepSize, gamma: float, visit: Visit) -> None:
    """Q(S, A) += alpha (G - Q(S, A)), with any first pair and greedy after it. Section 5.3."""
    s, a = starts.any_pair(env.random())
    env.reset_at(s)
    steps = [(s, a, 0.0)]  # S_t, A_t and the reward that led there
    terminated = truncated = False
    while not (terminated or truncated):
        s, r, terminated, truncated = env.step(a)
        a = 0 if terminated else env.greedy(Q, s)
        steps.append((s, a, r))
    states, actions, rewards = columns(steps)
    G = returns(rewards, gamma, 0.0 if terminated else Q[s, a])
    for t in visit_times(visit, pairs(Q, states, actions)):
        s, a, target = states[t], actions[t], G[t]
        Q[s, a] += step_size(alpha, s, a) * (target - Q[s, a])


@inlined
def off_policy_mc_control(Q: Floats, env: Env, C: Floats, gamma: float) -> None:
    """Q(S, A) += W / C(S, A) (G - Q(S, A)), back to the last action not greedy. Section 5.7."""
    s = env.reset()
    steps = []  # S_t, A_t, b(A_t | S_t) and R_t+1
    terminated = truncated = False
    while not (terminated or truncated):
        a, b = env.action_and_chance(Q, s)
        s_next, r, terminated, truncated = env.step(a)
        steps.append((s, a, b, r))
        s = s_next
    G, W = 0.0 if terminated else env.max_value(Q, s), 1.0
    for t in range(len(steps) - 1, -1, -1):
        s, a, b, r = steps[t]
        G = gamma * G + r
        C[s, a] += W
        Q[s, a] += W / C[s, a] * (G - Q[s, a])
        if a != env.greedy(Q, s):
            break
        W /= b
