"""Softmax and UCB, which choose by a preference for each action in place of exploring by epsilon.

A simulator that explores by epsilon has None for `rule`. Numba decides the tests for that by the
argument's type, so that they cost nothing.
"""

import math
from typing import NamedTuple

from rlbench.algorithms.acting import Env
from rlbench.arrays import Floats
from rlbench.compiling import inlined


class Preferences(NamedTuple):
    """Softmax prefers by Q. UCB adds a bonus to Q, and has a temperature of 0."""

    temperature: float
    bonus: float
    tries: Floats  # [s, a]: how often each was taken; empty for softmax
    chances: Floats  # a policy of one row, which `_weigh` fills


@inlined
def _weigh(rule: Preferences, env: Env, Q: Floats, s: int) -> None:
    """Works out the chance of each action in s. Sections 2.7 and 2.8."""
    p, width, is_ucb = rule.chances, Q.shape[1], len(rule.tries) > 0
    t = 1.0
    for a in range(width * is_ucb):
        t += rule.tries[s, a]
    log_t, top, total = math.log(t), -math.inf, 0.0
    for a in range(width):
        if env.allows(s, a):
            preference = Q[s, a]
            if is_ucb:
                N = rule.tries[s, a]
                preference = preference + rule.bonus * math.sqrt(log_t / N) if N else math.inf
            p[0, a], top = preference, preference if preference > top else top
    for a in range(width):
        if not env.allows(s, a):
            p[0, a] = 0.0
        elif p[0, a] < top:
            p[0, a] = math.exp((p[0, a] - top) / rule.temperature) if rule.temperature else 0.0
        else:  # also for a Q that has diverged
            p[0, a] = 1.0
        total += p[0, a]
    for a in range(width * (total > 0)):
        p[0, a] /= total


@inlined
def preferred_action(rule: Preferences | None, env: Env, Q: Floats, s: int) -> int:
    """-1 if there is no rule, or no action."""
    if rule is None:
        return -1
    _weigh(rule, env, Q, s)
    return env.sample(rule.chances, 0) if env.action_count(s) > 0 else -1


@inlined
def preferred_value(rule: Preferences | None, env: Env, Q: Floats, s: int) -> float:
    if rule is None:
        return env.max_value(Q, s)
    _weigh(rule, env, Q, s)
    total = 0.0
    for a in range(Q.shape[1]):
        if rule.chances[0, a] > 0:
            total += rule.chances[0, a] * Q[s, a]
    return total


@inlined
def preferred_chance(rule: Preferences | None, env: Env, Q: Floats, s: int, a: int) -> float:
    """Without a rule, the greedy actions share it."""
    if rule is None:
        top, ties = env.max_value(Q, s), 0
        for b in range(Q.shape[1]):
            ties += env.allows(s, b) and Q[s, b] == top
        return 1 / ties if Q[s, a] == top else 0.0
    _weigh(rule, env, Q, s)
    chance: float = rule.chances[0, a]
    return chance


@inlined
def count_try(rule: Preferences | None, s: int, a: int) -> None:
    if rule is None:
        return
    if len(rule.tries) > 0:
        rule.tries[s, a] += 1
