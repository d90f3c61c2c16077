"""Control without discounting, for a task that never ends. Sutton and Barto, Section 10.3."""

from typing import NamedTuple

from rlbench.algorithms.acting import Env
from rlbench.algorithms.memory import Room
from rlbench.algorithms.schedules import StepSize, step_size
from rlbench.arrays import Floats
from rlbench.compiling import inlined


class AverageReward(NamedTuple):
    reward_estimate: Floats  # one number, which the runner reports

    @classmethod
    def new(cls, room: Room) -> AverageReward:
        return cls(room.floats(1))


@inlined
def differential_sarsa(
    Q: Floats, env: Env, average: AverageReward, alpha: StepSize, beta: float
) -> None:
    """delta = R - R_bar + Q(S', A') - Q(S, A); R_bar += beta delta; Q(S, A) += alpha delta."""
    R_bar = average.reward_estimate
    s = env.reset()
    a = env.epsilon_greedy(Q, s)
    while True:
        s_next, r, terminated, truncated = env.step(a)
        a_next = env.epsilon_greedy(Q, s_next)
        target = r - R_bar[0] + (0.0 if terminated else Q[s_next, a_next])
        delta = target - Q[s, a]
        R_bar[0] += beta * delta
        Q[s, a] += step_size(alpha, s, a) * delta
        if terminated or truncated:
            break
        s, a = s_next, a_next
