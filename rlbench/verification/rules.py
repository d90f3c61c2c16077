"""The learning rules again, each with switches (`flaws`) for the ways that people rewrite it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rlbench.algorithms.acting import Env
from rlbench.algorithms.off_policy import Weighting
from rlbench.algorithms.returns import Visit, returns
from rlbench.algorithms.schedules import StepSize, step_size
from rlbench.algorithms.traces import Traces
from rlbench.arrays import Floats, Ints
from rlbench.verification.weights import values

Flaws = frozenset[str]

# fmt: off


def ratios(states: Ints, actions: Ints, policy: Floats | None, behavior: Floats | None) -> Floats:
    if policy is None or behavior is None:
        return np.ones(len(actions))
    return policy[states[:-1], actions] / behavior[states[:-1], actions]


def _times(T: int, flaws: Flaws) -> range:
    return range(T)[::-1] if "backward" in flaws else range(T)


def monte_carlo(V: Floats, states: Ints, actions: Ints, rewards: Floats, terminated: bool,
                flaws: Flaws, gamma: float, alpha: StepSize, visit: Visit, Seen: Floats,
                policy: Floats | None = None, behavior: Floats | None = None,
                C: Any = None, weighting: Weighting = Weighting.ORDINARY) -> None:
    T, tail = len(rewards), 0.0 if terminated else V[states[-1]]
    G = returns(rewards, gamma, tail)
    G = (np.full(T, G[0]) if "whole_return" in flaws
         else returns(rewards[::-1], gamma, tail)[::-1] if "past_rewards" in flaws
         else G * gamma ** np.arange(T) if "discount_from_start" in flaws
         else np.append(G[1:], tail) if "late_reward" in flaws
         else G)
    each = ratios(states, actions, policy, behavior)
    rho = np.cumprod(each[::-1])[::-1]
    rho = (each if "one_ratio" in flaws
           else np.full(T, rho[0]) if "whole_ratio" in flaws
           else np.append(rho[1:], 1) if "late_ratio" in flaws
           else rho)
    for t in _times(T, flaws):
        s = states[t]
        others = states[t + 1 : T] if "last_visit" in flaws else states[:t]
        if visit == Visit.FIRST and (s in others or Seen[s]):
            continue
        Seen[s] = "seen_for_ever" in flaws
        if weighting == Weighting.WEIGHTED:
            C[s] += rho[t]
            V[s] += rho[t] / C[s] * (G[t] - V[s]) if rho[t] else 0.0
        else:
            error = rho[t] * G[t] - (rho[t] if "ratio_on_error" in flaws else 1) * V[s]
            V[s] += step_size(alpha, s) * error


def n_step(V: Floats, states: Ints, actions: Ints, rewards: Floats, terminated: bool,
           flaws: Flaws, alpha: StepSize, gamma: float, n: int = 1,
           policy: Floats | None = None, behavior: Floats | None = None) -> None:
    T, rho = len(rewards), ratios(states, actions, policy, behavior)
    known = values(V) if "frozen" in flaws else V
    for t in _times(T - n + 1 if "unfinished" in flaws else T, flaws):
        end = min(t + n, T)
        s, s_end = states[t], states[t if "own_value" in flaws else end]
        s = s_end if "next_updated" in flaws else s
        discounts = (1.0 if "plain_sum" in flaws else gamma) ** np.arange(end - t)
        power = (1 if "one_gamma" in flaws else n if "always_n" in flaws else end - t)
        is_over = "no_bootstrap" in flaws or (terminated and (end == T or "any_step" in flaws))
        target = discounts @ rewards[t:end] + (0.0 if is_over else gamma**power * known[s_end])
        old = known[s] if "summed" in flaws else V[s]
        error = rho[t] * target - (rho[t] if "ratio_on_error" in flaws else 1) * old
        V[s] += step_size(alpha, s) * error


def recursive_lambda_return(V: Floats, states: Ints, actions: Ints, rewards: Floats,
                            terminated: bool, flaws: Flaws, alpha: StepSize, gamma: float,
                            lam: float) -> None:
    """G = R + gamma ((1 - lam) V(S') + lam G'), from the last step to the first."""
    T = len(rewards)
    known, G = values(V) if "frozen" in flaws else V, np.empty(T)
    following = 0.0 if terminated else V[states[T]]
    for t in range(T)[::-1]:
        if t + 1 < T:
            following = (1 - lam) * known[states[t + 1]] + lam * G[t + 1]
        G[t] = rewards[t] + gamma * following
        if "backward" in flaws:
            V[states[t]] += step_size(alpha, states[t]) * (G[t] - V[states[t]])
    for t in () if "backward" in flaws else range(T):
        old = (known if "summed" in flaws else V)[states[t]]
        V[states[t]] += step_size(alpha, states[t]) * (G[t] - old)


# fmt: on


def one_step(bootstrap: Callable[..., Any], moves: bool = True) -> Callable[..., None]:
    """A control rule whose target is R + gamma `bootstrap(Q, s, a, s_next, env)`."""

    def rule(Q: Floats, env: Env, alpha: StepSize, gamma: float) -> None:
        s, terminated, truncated = env.reset(), False, False
        while not (terminated or truncated):
            a = env.epsilon_greedy(Q, s)
            s_next, r, terminated, truncated = env.step(a)
            target = r if terminated else r + gamma * bootstrap(Q, s, a, s_next, env)
            Q[s, a] += step_size(alpha, s, a) * (target - Q[s, a])
            s = s_next if moves else s

    return rule


def expected_sarsa_following(
    Q: Floats, env: Env, follow: Callable[..., float], alpha: StepSize, gamma: float
) -> None:
    """Leaves it to `follow` where each update lies, between those of epsilon 0 and epsilon 1."""
    s, terminated, truncated = env.reset(), False, False
    while not (terminated or truncated):
        a = env.epsilon_greedy(Q, s)
        s_next, r, terminated, truncated = env.step(a)
        targets = r + gamma * (not terminated) * np.array([Q[s_next].max(), Q[s_next].mean()])
        ends = Q[s, a] + step_size(alpha, s, a) * (targets - Q[s, a])
        Q[s, a] = follow(s * Q.shape[1] + a, Q[s, a], *ends)
        s = s_next


def expected_sarsa_bounded(
    Q: Floats, env: Any, ahead: Callable[[int], float], alpha: StepSize, gamma: float
) -> None:
    """Takes the target, of any epsilon, that lies farthest the way that their update went."""
    s, terminated, truncated = env.reset(), False, False
    while not (terminated or truncated):
        a = env.epsilon_greedy(Q, s)
        s_next, r, terminated, truncated = env.step(a)
        high, low = r + gamma * (not terminated) * np.array([Q[s_next].max(), Q[s_next].mean()])
        env.has_guessed = high - low > 1e-12
        target = high if ahead(s * Q.shape[1] + a) > Q[s, a] else low
        Q[s, a] += step_size(alpha, s, a) * (target - Q[s, a])
        s = s_next


def double(
    Q: Floats, env: Env, Q1: Floats, Q2: Floats, flaws: Flaws, alpha: StepSize, gamma: float
) -> None:
    s, terminated, truncated, is_first = env.reset(), False, False, None
    while not (terminated or truncated):
        a = env.epsilon_greedy(Q, s)
        s_next, r, terminated, truncated = env.step(a)
        if is_first is None or "one_toss" not in flaws:
            is_first = "always_first" in flaws or (
                "always_second" not in flaws and env.random() < 0.5
            )
        learner, other = (Q1, Q2) if is_first else (Q2, Q1)
        picker = other if "other_picks" in flaws else learner
        judge = learner if "own_judge" in flaws else other
        picked_in = s if "old_state" in flaws else s_next
        target = r if terminated else r + gamma * judge[s_next, env.greedy(picker, picked_in)]
        table = 0 if is_first or "one_count" in flaws else 1
        learner[s, a] += step_size(alpha, s, a, table) * (target - learner[s, a])
        s = s_next


class UnclearedTraces(Traces):
    def clear(self) -> None:
        """Leaves them as they are."""
