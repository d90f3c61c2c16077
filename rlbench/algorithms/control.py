"""Control: each function plays one episode and updates Q.

Only termination ends a return. At a time limit (`truncated`), the target bootstraps as usual.
With features, Q[s, a] is w . x(s, a), and `Q[s, a] += change` is w += change x(s, a).
Sections are those of Sutton and Barto, 2nd edition.
"""

from rlbench.algorithms.acting import Env, expected_value, pairs, play
from rlbench.algorithms.approximation import features, weights
from rlbench.algorithms.prediction import lambda_return
from rlbench.algorithms.returns import Visit, returns, visit_times
from rlbench.algorithms.schedules import StepSize, count_visit, step_size, step_size_at
from rlbench.algorithms.traces import Trace, Traces
from rlbench.arrays import Floats
from rlbench.compiling import inlined


@inlined
def glie_mc(Q: Floats, env: Env, alpha: StepSize, gamma: float, visit: Visit) -> None:
    """Q(S, A) += alpha (G - Q(S, A)), at the episode's end. Section 5.4."""
    states, actions, rewards, terminated = play(Q, env)
    G = returns(rewards, gamma, 0.0 if terminated else Q[states[-1], actions[-1]])
    for t in visit_times(visit, pairs(Q, states, actions)):
        s, a, target = states[t], actions[t], G[t]
        Q[s, a] += step_size(alpha, s, a) * (target - Q[s, a])


@inlined
def sarsa(Q: Floats, env: Env, alpha: StepSize, gamma: float) -> None:
    """Q(S, A) += alpha (R + gamma Q(S', A') - Q(S, A)). Section 6.4."""
    s = env.reset()
    a = env.epsilon_greedy(Q, s)
    while True:
        s_next, r, terminated, truncated = env.step(a)
        a_next = env.epsilon_greedy(Q, s_next)
        target = r if terminated else r + gamma * Q[s_next, a_next]
        Q[s, a] += step_size(alpha, s, a) * (target - Q[s, a])
        if terminated or truncated:
            break
        s, a = s_next, a_next


@inlined
def q_learning(Q: Floats, env: Env, alpha: StepSize, gamma: float) -> None:
    """Q(S, A) += alpha (R + gamma max Q(S', .) - Q(S, A)). Section 6.5."""
    s = env.reset()
    while True:
        a = env.epsilon_greedy(Q, s)
        s_next, r, terminated, truncated = env.step(a)
        target = r if terminated else r + gamma * env.max_value(Q, s_next)
        Q[s, a] += step_size(alpha, s, a) * (target - Q[s, a])
        if terminated or truncated:
            break
        s = s_next


@inlined
def expected_sarsa(
    Q: Floats, env: Env, policy: Floats | None, alpha: StepSize, gamma: float
) -> None:
    """Q(S, A) += alpha (R + gamma E Q(S', A') - Q(S, A)). Section 6.6."""
    s = env.reset()
    while True:
        a = env.epsilon_greedy(Q, s)
        s_next, r, terminated, truncated = env.step(a)
        target = r if terminated else r + gamma * expected_value(Q, s_next, env, policy)
        Q[s, a] += step_size(alpha, s, a) * (target - Q[s, a])
        if terminated or truncated:
            break
        s = s_next


@inlined
def off_policy_sarsa(Q: Floats, env: Env, policy: Floats, alpha: StepSize, gamma: float) -> None:
    """SARSA toward an alternative action A', drawn from `policy` and not taken."""
    s = env.reset()
    while True:
        a = env.epsilon_greedy(Q, s)
        s_next, r, terminated, truncated = env.step(a)
        target = r if terminated else r + gamma * Q[s_next, env.sample(policy, s_next)]
        Q[s, a] += step_size(alpha, s, a) * (target - Q[s, a])
        if terminated or truncated:
            break
        s = s_next


@inlined
def double_q(Q: Floats, env: Env, Q1: Floats, Q2: Floats, alpha: StepSize, gamma: float) -> None:
    """One table picks the best next action, the other values it; Q is their mean. Section 6.7."""
    s = env.reset()
    while True:
        a = env.epsilon_greedy(Q, s)
        s_next, r, terminated, truncated = env.step(a)
        coin = 0 if env.random() < 0.5 else 1
        learner, judge = (Q1, Q2) if coin == 0 else (Q2, Q1)
        target = r if terminated else r + gamma * judge[s_next, env.greedy(learner, s_next)]
        learner[s, a] += step_size(alpha, s, a, coin) * (target - learner[s, a])
        Q[s, a] = (Q1[s, a] + Q2[s, a]) / 2
        if terminated or truncated:
            break
        s = s_next


@inlined
def nstep_sarsa(Q: Floats, env: Env, alpha: StepSize, gamma: float, n: int) -> None:
    """Q(S, A) += alpha (R_1 + ... + gamma^n Q(S_n, A_n) - Q(S, A)), n steps late. Section 7.2."""
    s = env.reset()
    steps = [(s, env.epsilon_greedy(Q, s), 0.0)]  # S_t, A_t and the reward that led there
    terminated = truncated = False
    tau = 0  # the time whose estimate is updated next
    while True:
        while len(steps) <= tau + n and not (terminated or truncated):
            s_next, r, terminated, truncated = env.step(steps[-1][1])
            steps.append((s_next, env.epsilon_greedy(Q, s_next), r))
        if tau == len(steps) - 1:
            break
        s, a, _ = steps[tau]
        s_last, a_last, _ = steps[-1]
        target = 0.0 if terminated else Q[s_last, a_last]
        for t in range(len(steps) - 1, tau, -1):
            target = steps[t][2] + gamma * target
        Q[s, a] += step_size(alpha, s, a) * (target - Q[s, a])
        tau += 1


@inlined
def lambda_return_sarsa(Q: Floats, env: Env, alpha: StepSize, gamma: float, lam: float) -> None:
    """Q(S, A) += alpha (G^lambda - Q(S, A)): the forward view on state-action pairs."""
    states, actions, rewards, terminated = play(Q, env)
    visited = pairs(Q, states, actions)
    lambda_return(Q.ravel(), visited, actions, rewards, terminated, alpha, gamma, lam)


@inlined
def sarsa_lambda(
    Q: Floats, env: Env, E: Traces, alpha: StepSize, gamma: float, lam: float, trace: Trace
) -> None:
    """w += alpha delta E, with SARSA's delta. In a table, w is Q. Section 12.7."""
    w = weights(Q)
    E.clear()
    s = env.reset()
    a = env.epsilon_greedy(Q, s)
    while True:
        s_next, r, terminated, truncated = env.step(a)
        a_next = env.epsilon_greedy(Q, s_next)
        target = r if terminated else r + gamma * Q[s_next, a_next]
        delta = target - Q[s, a]
        mark(E, Q, s, a, alpha, trace)
        for i, b, e in zip(E.states(), E.actions(), E.weight):
            w[i, b] += step_size_at(alpha, i, b) * delta * e
        E.decay(gamma * lam)
        if terminated or truncated:
            break
        s, a = s_next, a_next


@inlined
def mark(E: Traces, Q: Floats, s: int, a: int, alpha: StepSize, trace: Trace) -> None:
    """E += x(S, A), or where traces are replaced, E = x(S, A) in the active features."""
    for i, b, x in features(Q, s, a):
        if trace == Trace.CLEARING:
            for other in range(weights(Q).shape[1]):
                if E[i, other] != 0:
                    E[i, other] = 0.0
        E[i, b] = E[i, b] + x if trace == Trace.ACCUMULATING else x
        count_visit(alpha, E[i, b], i, b)


@inlined
def true_online_sarsa(
    Q: Floats, env: Env, E: Traces, alpha: StepSize, gamma: float, lam: float
) -> None:
    """SARSA(lambda) with dutch traces, which hold alpha. Section 12.7."""
    w = weights(Q)
    E.clear()
    s = env.reset()
    a = env.epsilon_greedy(Q, s)
    q_old = Q[s, a]
    while True:
        s_next, r, terminated, truncated = env.step(a)
        a_next = env.epsilon_greedy(Q, s_next)
        q_next = 0.0 if terminated else Q[s_next, a_next]
        target = r + gamma * q_next
        delta, drift = target - Q[s, a], Q[s, a] - q_old
        step, overlap = step_size(alpha, s, a), 0.0
        for i, b, x in features(Q, s, a):
            overlap += E[i, b] * x
        for i, b, x in features(Q, s, a):
            E[i, b] += step * (1 - overlap) * x
        for i, b, e in zip(E.states(), E.actions(), E.weight):
            w[i, b] += (delta + drift) * e
        if drift != 0:
            Q[s, a] -= step * drift
        E.decay(gamma * lam)
        if terminated or truncated:
            break
        s, a, q_old = s_next, a_next, q_next
