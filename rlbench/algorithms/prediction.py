"""Prediction: each function updates V from one episode.

An episode of T steps has T + 1 `states`, and T `actions` and `rewards`. `terminated` is false when
a time limit cut it short; the last state's estimate then stands for the rest of the return.
With features, V[s] is w . x(s), and `V[s] += change` is w += change x(s).
Sections are those of Sutton and Barto, 2nd edition.
"""

from rlbench.algorithms.approximation import features, weights
from rlbench.algorithms.returns import NEGLIGIBLE, Visit, returns, visit_times
from rlbench.algorithms.schedules import StepSize, count_visit, step_size, step_size_at
from rlbench.algorithms.traces import Trace, Traces
from rlbench.arrays import Floats, Ints
from rlbench.compiling import inlined

# fmt: off
# Signatures keep the episode on one line and the method's own arguments on the next.


@inlined
def mc(V: Floats, states: Ints, actions: Ints, rewards: Floats, terminated: bool,
       alpha: StepSize, gamma: float, visit: Visit) -> None:
    """V(S) += alpha (G - V(S)). Section 5.1."""
    G = returns(rewards, gamma, 0.0 if terminated else V[states[-1]])
    for t in visit_times(visit, states):
        s, target = states[t], G[t]
        V[s] += step_size(alpha, s) * (target - V[s])


@inlined
def td0(V: Floats, states: Ints, actions: Ints, rewards: Floats, terminated: bool,
        alpha: StepSize, gamma: float) -> None:
    """V(S) += alpha (R + gamma V(S') - V(S)). Section 6.1."""
    T = len(rewards)
    for t in range(T):
        s, r, s_next = states[t], rewards[t], states[t + 1]
        target = r if terminated and t + 1 == T else r + gamma * V[s_next]
        V[s] += step_size(alpha, s) * (target - V[s])


@inlined
def nstep_td(V: Floats, states: Ints, actions: Ints, rewards: Floats, terminated: bool,
             alpha: StepSize, gamma: float, n: int) -> None:
    """V(S) += alpha (R_1 + ... + gamma^(n-1) R_n + gamma^n V(S_n) - V(S)). Section 7.1."""
    T = len(rewards)
    for t in range(T):
        s, end = states[t], min(t + n, T)
        target, discount = 0.0, 1.0
        for k in range(t, end):
            target += discount * rewards[k]
            discount *= gamma
        if not (terminated and end == T):
            target += discount * V[states[end]]
        V[s] += step_size(alpha, s) * (target - V[s])


@inlined
def lambda_return(V: Floats, states: Ints, actions: Ints, rewards: Floats, terminated: bool,
                  alpha: StepSize, gamma: float, lam: float) -> None:
    """V(S) += alpha (G^lambda - V(S)), the forward view. Section 12.1.

    G^lambda = R + gamma ((1 - lam) V(S') + lam G'^lambda), unrolled into its rewards, its
    estimates along the way, and the estimate at a time limit.
    """
    T = len(rewards)
    weighted_rewards = returns(rewards, gamma * lam, 0.0)
    for t in range(T):
        s, target, weight = states[t], weighted_rewards[t], gamma * (1 - lam)
        for k in range(t + 1, T):
            if weight < NEGLIGIBLE:
                break
            target += weight * V[states[k]]
            weight *= gamma * lam
        if not terminated:
            target += gamma * (gamma * lam) ** (T - 1 - t) * V[states[T]]
        V[s] += step_size(alpha, s) * (target - V[s])


@inlined
def td_lambda(V: Floats, states: Ints, actions: Ints, rewards: Floats, terminated: bool,
              E: Traces, alpha: StepSize, gamma: float, lam: float, trace: Trace) -> None:
    """w += alpha delta E, the backward view. In a table, w is V and x is 1 at S. Section 12.2."""
    T, w = len(rewards), weights(V)
    E.clear()
    for t in range(T):
        s, r, s_next = states[t], rewards[t], states[t + 1]
        target = r if terminated and t + 1 == T else r + gamma * V[s_next]
        delta = target - V[s]
        for i, x in features(V, s):
            E[i] = E[i] + x if trace == Trace.ACCUMULATING else x
            count_visit(alpha, E[i], i)
        for i, e in zip(E.states(), E.weight):
            w[i] += step_size_at(alpha, i) * delta * e
        E.decay(gamma * lam)


@inlined
def true_online_td(V: Floats, states: Ints, actions: Ints, rewards: Floats, terminated: bool,
                   E: Traces, alpha: StepSize, gamma: float, lam: float) -> None:
    """TD(lambda) with dutch traces, equal to the online lambda-return method. Section 12.5."""
    T, w = len(rewards), weights(V)
    E.clear()
    v_old = V[states[0]]
    for t in range(T):
        s, r, s_next = states[t], rewards[t], states[t + 1]
        v_next = 0.0 if terminated and t + 1 == T else V[s_next]
        target = r + gamma * v_next
        delta, drift = target - V[s], V[s] - v_old
        step, overlap = step_size(alpha, s), 0.0
        for i, x in features(V, s):
            overlap += E[i] * x
        for i, x in features(V, s):
            E[i] += step * (1 - overlap) * x  # van Seijen and Sutton (2014) put alpha in the trace
        for i, e in zip(E.states(), E.weight):
            w[i] += (delta + drift) * e
        if drift != 0:
            V[s] -= step * drift
        E.decay(gamma * lam)
        v_old = v_next
