"""The exact values that a setting is measured against. Settings that agree share them."""

import math
import os
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rlbench import exact
from rlbench.arrays import Bools, Floats
from rlbench.engine.block import Entries, Keys
from rlbench.engine.keys import POLICIES
from rlbench.envs.model import Log, Mdp, Problem, Stepped
from rlbench.envs.policies import read_policy, uniform
from rlbench.errors import InputError, suggest
from rlbench.exact.chains import sums
from rlbench.exact.table import table_of
from rlbench.sources import digest

ALMOST_UNDISCOUNTED = 1 - 1e-6
# A run has diverged when an estimate ends this many times larger than anything it was given.
DIVERGED = 1e9
GAIN_STATES = 10_000  # with more, the lines of reward_rate would cost more than most sweeps
OPTIMAL, BEST_SOFT = "optimal", "best ε-soft"
# The policies that are best for the discounted return without a limit, where others beat them.
GREEDY, SOFT = "greedy in q*", "ε-greedy around the ε-soft q*"

_cached = lru_cache(maxsize=16)

optimal_q = _cached(exact.optimal_q)
reachable = _cached(exact.reachable)
best_return = _cached(exact.best_return)
best_gain = _cached(exact.best_gain)


@_cached
def greedy_judge(mdp: Mdp, gamma: float) -> exact.GreedyJudge:
    return exact.GreedyJudge(mdp, optimal_q(mdp, gamma), gamma)


class PolicyName(NamedTuple):
    """A policy as the user named it. For a file, `contents` is a hash of what it holds."""

    name: str
    contents: str = ""


def policies_of(problem: Problem, keys: Keys) -> dict[str, PolicyName | None]:
    return {key: _policy_named(problem, key, keys.get(key)) for key in POLICIES}


def _policy_named(problem: Problem, key: str, name: str | None) -> PolicyName | None:
    known = ("uniform", "optimal", *problem.policies)
    if name is None or name in known:
        return PolicyName(name) if name else None
    try:
        path = Path(os.path.expanduser(name))  # noqa: PTH111, as Path's can raise
        return PolicyName(name, digest(path.read_bytes()))
    except OSError as error:
        raise InputError(
            f"{key}={name} is not a known policy, nor a file to read ({error.strerror}). "
            + suggest(name, known)
        ) from None


@_cached
def policy_table(problem: Problem, policy: PolicyName, gamma: float) -> Floats:
    if policy.contents:
        return read_policy(policy.name, problem)
    if policy.name == "uniform":
        return uniform(problem)
    if policy.name != "optimal":
        return problem.policies[policy.name]
    if not isinstance(problem, Mdp):
        raise InputError("The optimal policy is known only for a problem with a transition table.")
    return exact.greedy_policy(problem, optimal_q(problem, gamma))


@_cached
def visited_states(
    problem: Problem, target: PolicyName, behavior: PolicyName | None, gamma: float
) -> Bools:
    """The states where episodes act, once it is sure that they can teach the target's values.

    Without a `behavior`, any action may be taken.
    """
    pi = policy_table(problem, target, gamma)
    mu = uniform(problem) if behavior is None else policy_table(problem, behavior, gamma)
    if isinstance(problem, Mdp):
        visited = exact.reachable(problem, mu)
    elif isinstance(problem, Log):
        visited = np.bincount(problem.state, minlength=len(pi)) > 0
    else:
        visited = mu.sum(axis=1) > 0

    def first(cells: Bools) -> tuple[str, str]:
        s, a = np.argwhere(cells)[0]
        return repr(problem.states[s]), repr(problem.actions[problem.action_ids[s, a]])

    for name, table in ((behavior, mu), (target, pi)):
        if name and (silent := visited & ~table.any(axis=1)).any():
            state = first(silent[:, None])[0]
            raise InputError(
                f"{name.name} gives no action for state {state}, which episodes reach."
            )
    if (uncovered := visited[:, None] & (pi > 0) & (mu == 0)).any():
        state, action = first(uncovered)
        raise InputError(
            f"The behavior never takes action {action} in state {state}, but the target policy "
            "does, so its values cannot be learned. Give that action a probability above 0."
        )
    if isinstance(problem, Log):
        taken = np.zeros(mu.shape, bool)
        taken[problem.state, problem.action] = True
        if (impossible := taken & (mu == 0)).any():
            state, action = first(impossible)
            raise InputError(
                f"The log takes action {action} in state {state}, "
                "which the behavior gives a probability of 0."
            )
    return visited


@_cached
def state_values(problem: Problem, policy: PolicyName | None, gamma: float) -> Floats:
    """v of the policy; NaN where it is unknown."""
    if not isinstance(problem, Mdp) or policy is None:
        return np.full(len(problem.states), np.nan)
    table = policy_table(problem, policy, gamma)
    values = exact.policy_values(problem, table, gamma)
    return np.where(table.any(axis=1) | (problem.action_counts == 0), values, np.nan)


def predicted_values(
    problem: Problem, target: PolicyName | None, behavior: PolicyName | None, gamma: float
) -> Floats:
    """What prediction is scored against: NaN also for the states that its episodes never visit."""
    values = state_values(problem, target, gamma)
    if target is None:
        return values
    return np.where(visited_states(problem, target, behavior or target, gamma), values, np.nan)


@_cached
def state_entries(problem: Problem, policy: PolicyName | None, gamma: float) -> Entries:
    acts = problem.action_counts > 0
    return Entries(_names(problem)[acts], None, state_values(problem, policy, gamma)[acts])


@_cached
def action_entries(problem: Problem, policy: PolicyName | None, gamma: float) -> Entries:
    """The legal pairs with q of the policy, or with q* when there is none."""
    if not isinstance(problem, Mdp):
        q = np.full(problem.legal.shape, np.nan)
    elif policy is None:
        q = optimal_q(problem, gamma)
    else:
        q = exact.action_values(problem, state_values(problem, policy, gamma), gamma)
    return _pair_entries(problem, q)


@_cached
def unknown_action_entries(problem: Problem) -> Entries:
    return _pair_entries(problem, np.full(problem.legal.shape, np.nan))


def _pair_entries(problem: Problem, q: Floats) -> Entries:
    actions = np.array(problem.actions, object)[problem.action_ids[problem.legal]]
    return Entries(np.repeat(_names(problem), problem.action_counts), actions, q[problem.legal])


def _names(problem: Problem) -> np.ndarray[tuple[int], np.dtype[np.object_]]:
    return np.fromiter(problem.states, object, len(problem.states))


@_cached
def optimal_within(mdp: Mdp, gamma: float, time_limit: int) -> Floats:
    """At gamma 1 a detour can tie with the direct way, and then run into the time limit."""
    policy = exact.greedy_policy(mdp, optimal_q(mdp, gamma))
    if gamma < 1:
        return policy
    limited = exact.start_return(mdp, policy, 1.0, time_limit)
    unlimited = exact.start_return(mdp, policy, 1.0, None)
    if not limited < unlimited - 1e-9 * abs(unlimited):
        return policy
    prompt = exact.greedy_policy(mdp, optimal_q(mdp, ALMOST_UNDISCOUNTED))
    return prompt if exact.start_return(mdp, prompt, 1.0, time_limit) > limited else policy


def best_lines(
    mdp: Mdp, aim: Floats, epsilon: float, gamma: float, discount: float, limit: int
) -> dict[str, float]:
    """The best return under a discount and time limit, and that of `aim` where it falls short.

    `aim` is the best policy that explores with `epsilon`, for `gamma` and no limit.
    """
    reached = exact.start_return(mdp, aim, discount, limit)
    is_same_task = discount == gamma and gamma**limit < 1e-16
    best = reached if is_same_task else best_return(mdp, discount, limit, epsilon)
    is_best = reached >= best - 1e-9 * abs(best) - 1e-12
    labels = (BEST_SOFT, SOFT) if epsilon else (OPTIMAL, GREEDY)
    lines = zip(labels, (reached,) if is_best else (best, reached), strict=False)
    return {label: value for label, value in lines if math.isfinite(value)}


@_cached
def return_lines(
    mdp: Mdp, gamma: float, epsilon: float, time_limit: int, temperature: float = 0.0
) -> tuple[tuple[str, str, float], ...]:
    """The expected returns of the policies that control aims at, under the curves' own terms."""
    greedy = optimal_within(mdp, gamma, time_limit)
    if epsilon > 0:
        exploring = exact.greedy_policy(mdp, optimal_q(mdp, gamma), epsilon)
        soft = exact.greedy_policy(mdp, exact.best_soft_q(mdp, gamma, epsilon), epsilon)
    lines = {}
    for discount in {1.0, gamma}:
        found = lines[discount] = best_lines(mdp, greedy, 0.0, gamma, discount, time_limit)
        if epsilon > 0:
            found["ε-greedy around q*"] = exact.start_return(mdp, exploring, discount, time_limit)
            found |= best_lines(mdp, soft, epsilon, gamma, discount, time_limit)
        if temperature > 0:
            policy = _softmax(mdp, optimal_q(mdp, gamma), temperature)
            found["softmax of q*"] = exact.start_return(mdp, policy, discount, time_limit)
    return tuple(
        (metric, label, value)
        for metric, discount in (("episode_return", 1.0), ("discounted_return", gamma))
        for label, value in lines[discount].items()
        if math.isfinite(value)
    )


def _softmax(mdp: Mdp, q: Floats, temperature: float) -> Floats:
    counts = mdp.legal & np.isfinite(q)
    top = q.max(axis=1, keepdims=True, where=counts, initial=np.finfo(float).min)
    weights = np.exp(np.where(counts, q - top, -np.inf) / temperature)
    return np.asarray(weights / np.maximum(weights.sum(axis=1, keepdims=True), 1))


@_cached
def evaluation_lines(mdp: Mdp, gamma: float, limit: int) -> tuple[tuple[str, str, float], ...]:
    lines = best_lines(mdp, optimal_within(mdp, gamma, limit), 0.0, gamma, 1.0, limit)
    return tuple(
        ("eval_return", f"{label} policy" if label == OPTIMAL else label, value)
        for label, value in lines.items()
    )


def best_gains(mdp: Mdp, epsilon: float) -> dict[str, float]:
    soft = {BEST_SOFT: best_gain(mdp, epsilon)} if epsilon else {}
    return {OPTIMAL: best_gain(mdp, 0.0), **soft}


@_cached
def rate_lines(mdp: Mdp, gamma: float, epsilon: float) -> tuple[tuple[str, str, float], ...]:
    """The long-run rewards a step of a task that never ends, and of what discounting aims at."""
    if len(mdp.states) > GAIN_STATES:
        return ()
    lines = best_gains(mdp, epsilon)
    aim = exact.policy_gain(mdp, exact.greedy_policy(mdp, optimal_q(mdp, gamma), epsilon))
    if not math.isclose(aim, min(lines.values()), rel_tol=1e-9):
        lines["ε-greedy around q*" if epsilon else GREEDY] = aim
    return tuple(("reward_rate", *line) for line in lines.items())


@_cached
def can_end(mdp: Mdp) -> bool:
    return bool(table_of(mdp).stop.reshape(mdp.legal.shape)[reachable(mdp)].any())


def has_certain_outcomes(mdp: Mdp) -> bool:
    return bool(len(mdp.reward) == mdp.legal.sum() and not mdp.reward_sd.any())


def is_deterministic(mdp: Mdp) -> bool:
    return has_certain_outcomes(mdp) and bool((mdp.start == 1).any())


@_cached
def reward_range(problem: Problem) -> tuple[float, float]:
    if isinstance(problem, Mdp) and not problem.reward_sd.any():
        return float(problem.reward.min()), float(problem.reward.max())
    return problem.rewards if isinstance(problem, Stepped) else (-math.inf, math.inf)


@_cached
def return_range(problem: Problem, discount: float, time_limit: int) -> tuple[float, float]:
    """Bounds on an episode's return, from those on the rewards."""
    if isinstance(problem, Stepped):
        onward = last = np.array(problem.rewards)
    elif isinstance(problem, Mdp) and not problem.reward_sd.any():
        onward, last = problem.reward[~problem.terminated], problem.reward
    else:
        return -math.inf, math.inf
    # Each reward but the last comes from a step that goes on. A discount brings them nearer to 0.
    steps = min(time_limit - 1, 1 / (1 - discount) if discount < 1 else math.inf)
    low = (steps and steps * onward.min(initial=0)) + last.min(initial=0)
    high = (steps and steps * onward.max(initial=0)) + last.max(initial=0)
    if isinstance(problem, Mdp) and is_deterministic(problem):
        high = np.fmin(high, best_return(problem, discount, time_limit, 0.0))
    return float(low), float(high)


@_cached
def ratio_square(
    mdp: Mdp, target: PolicyName, behavior: PolicyName, gamma: float, time_limit: int
) -> float:
    """The mean square of an episode's importance ratio: how many are worth an on-policy one."""
    policy, acting = (policy_table(mdp, name, gamma) for name in (target, behavior))
    table, squared = table_of(mdp), (policy**2 / np.where(policy > 0, acting, 1)).ravel()
    weights, ended = mdp.start, 0.0
    for _ in range(min(time_limit, 1000)):
        by_pair = weights.repeat(table.width) * squared
        ended += float(by_pair @ table.stop)
        onward = by_pair[table.pair] * table.probability
        weights = sums(table.target, onward, len(weights))
        if not 1e-9 < weights.sum() < 1e12:
            break
    return float(ended + weights.sum())


def is_sound(problem: Problem, values: Floats, largest_initial: float = 0.0) -> Bools:
    """By run, from its final estimates: whether it has not diverged."""
    is_learned = ~np.isneginf(values) if isinstance(problem, Stepped) else True
    scale = max(1.0, largest_initial, _largest_reward(problem))
    return np.asarray(np.abs(values).max(axis=1, initial=0, where=is_learned) <= DIVERGED * scale)


@_cached
def _largest_reward(problem: Problem) -> float:
    # A stepped environment does not say, so allow for large ones.
    return float(np.abs(getattr(problem, "reward", 1e6)).max())
