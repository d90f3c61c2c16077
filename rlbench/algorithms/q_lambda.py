"""Watkins's Q(lambda), which plays one episode and updates Q."""

from rlbench.algorithms.acting import Env
from rlbench.algorithms.schedules import StepSize, count_visit, step_size_at
from rlbench.algorithms.traces import Trace, Traces
from rlbench.arrays import Floats
from rlbench.compiling import inlined


@inlined
def q_lambda(
    Q: Floats, env: Env, E: Traces, alpha: StepSize, gamma: float, lam: float, trace: Trace
) -> None:
    """Q(x, b) += alpha delta E(x, b) for every pair, with Q-learning's delta. Section 12.10."""
    E.clear()
    s = env.reset()
    while True:
        a = env.epsilon_greedy(Q, s)
        if Q[s, a] < env.max_value(Q, s):  # what follows says nothing of the greedy policy
            E.clear()
        s_next, r, terminated, truncated = env.step(a)
        target = r if terminated else r + gamma * env.max_value(Q, s_next)
        delta = target - Q[s, a]
        E[s, a] = 1.0 if trace == Trace.REPLACING else E[s, a] + 1
        count_visit(alpha, E[s, a], s, a)
        for x, b in zip(E.states(), E.actions()):
            Q[x, b] += step_size_at(alpha, x, b) * delta * E[x, b]
        E.decay(gamma * lam)
        if terminated or truncated:
            break
        s = s_next
