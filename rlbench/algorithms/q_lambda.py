"""Watkins's Q(lambda), which plays one episode and updates Q."""

from rlbench.algorithms.acting import Env
from rlbench.algorithms.approximation import weights
from rlbench.algorithms.control import mark
from rlbench.algorithms.schedules import StepSize, step_size_at
from rlbench.algorithms.traces import Trace, Traces
from rlbench.arrays import Floats
from rlbench.compiling import inlined


@inlined
def q_lambda(
    Q: Floats, env: Env, E: Traces, alpha: StepSize, gamma: float, lam: float, trace: Trace
) -> None:
    """w += alpha delta E, with Q-learning's delta. In a table, w is Q. Section 12.10."""
    w = weights(Q)
    E.clear()
    s = env.reset()
    while True:
        a = env.epsilon_greedy(Q, s)
        if Q[s, a] < env.max_value(Q, s):  # what follows says nothing of the greedy policy
            E.clear()
        s_next, r, terminated, truncated = env.step(a)
        target = r if terminated else r + gamma * env.max_value(Q, s_next)
        delta = target - Q[s, a]
        mark(E, Q, s, a, alpha, trace)
        for i, b, e in zip(E.states(), E.actions(), E.weight):
            w[i, b] += step_size_at(alpha, i, b) * delta * e
        E.decay(gamma * lam)
        if terminated or truncated:
            break
        s = s_next
