"""`env.table=true`: an environment's own `P`, once stepping it has borne that table out."""

import logging
import math
from typing import Any

import numpy as np
from gymnasium import spaces
from scipy.stats import binom

from rlbench.arrays import Bools, Floats, Ints
from rlbench.envs.model import Mdp
from rlbench.envs.toy_text import table_of
from rlbench.errors import InputError

RESETS = 5_000
STEPS_A_PAIR, FEWEST_STEPS, MOST_STEPS = 50, 30_000, 200_000
EPISODE_STEPS = 2_000  # then a new episode, lest a trap hold the rest of the trial
NEARER = 0.9  # how much less the trial cares for an action that is one step further off
FALSE_ALARM = 1e-6  # the chance that a true table is refused

log = logging.getLogger(__name__)


def checked_table(env: Any, name: str, is_masked: bool) -> Mdp:
    """`env` has its wrappers, so that what they change shows as a difference."""
    inner, both = env.unwrapped, (env.observation_space, env.unwrapped.action_space)
    if not all(isinstance(space, spaces.Discrete) and space.start == 0 for space in both):
        raise InputError(f"env.table=true needs Discrete spaces from 0, and {name} has {both}.")
    if not hasattr(inner, "P"):
        raise InputError(f"env.table=true needs the environment's table, and {name} has no P.")
    mdp = table_of(inner, name, is_masked, _start(env, name))
    pair = np.repeat(np.arange(mdp.legal.size), np.diff(mdp.first_outcome))
    times = _trial(env, mdp, name)
    tries = np.bincount(pair, times, mdp.legal.size).astype(np.int64)

    chance = np.zeros(len(pair))  # P may list one outcome several times, and a step shows the first
    for k in np.flatnonzero(tries[pair]).tolist():
        first = _outcome(mdp, pair[k], mdp.next_state[k], mdp.reward[k], mdp.terminated[k])
        chance[first] += mdp.probability[k]
    for k in np.flatnonzero(_unlikely(times, tries[pair], chance))[:1]:
        outcome = _worded(mdp.next_state[k], mdp.reward[k], mdp.terminated[k])
        fault = f"P gives {outcome} a probability of {chance[k]:.3g}, "
        raise _differs(name, mdp, pair[k], f"{fault}and {times[k]} of {tries[pair[k]]} steps did")
    if untried := int(mdp.legal.sum() - np.count_nonzero(tries)):
        pairs = f"{untried:,} of the {mdp.legal.sum():,}"
        log.warning("Warning: %s: %s state-action pairs in P went untested.", name, pairs)
    return mdp


def _start(env: Any, name: str) -> Floats:
    """As the environment declares, or equal for the starts seen, whichever its resets bear out."""
    size, inner = env.observation_space.n, env.unwrapped
    env.reset(seed=0)
    counts = np.bincount([env.reset()[0] for _ in range(RESETS)], minlength=size)
    declared: Any = getattr(inner, "initial_state_distrib", getattr(inner, "isd", None))
    for guess in (declared, (counts > 0) / np.count_nonzero(counts)):
        if np.shape(guess) == (size,) and not _unlikely(counts, RESETS, guess).any():
            return np.asarray(guess, dtype=np.float64)
    log.warning(
        "Warning: %s: the chances of its starts are estimated from %s resets. "
        "env.start, or an initial_state_distrib of its own, gives them exactly.",
        name,
        f"{RESETS:,}",
    )
    return counts / RESETS


def _trial(env: Any, mdp: Mdp, name: str) -> Ints:
    """How often each outcome came. It heads for the least tried actions, as chance finds few."""
    width, times = mdp.legal.shape[1], np.zeros(len(mdp.reward), dtype=np.int64)
    first, onward = mdp.first_outcome.tolist(), (mdp.probability * ~mdp.terminated).tolist()
    next_state, counts = mdp.next_state.tolist(), mdp.action_counts.tolist()
    tries, promise = [0] * mdp.legal.size, [1.0] * len(counts)

    def appeal(pair: int) -> float:
        ahead = sum(onward[k] * promise[next_state[k]] for k in range(first[pair], first[pair + 1]))
        return float(max(1 / (1 + tries[pair]) ** 2, NEARER * ahead))

    s = left = 0
    for _ in range(min(max(STEPS_A_PAIR * sum(counts), FEWEST_STEPS), MOST_STEPS)):
        if not left:
            s, left = env.reset()[0], EPISODE_STEPS
            if not counts[s]:  # a start too rare to have been seen
                raise InputError(
                    f"{name} can start in state {s}. Give it an initial_state_distrib."
                )
        promise[s], pair = max((appeal(p), p) for p in range(s * width, s * width + counts[s]))
        s, reward, terminated, truncated, _ = env.step(int(mdp.action_ids.flat[pair]))
        if (k := _outcome(mdp, pair, s, reward, terminated)) < 0:
            fault = f"step gave {_worded(s, reward, terminated)}, which P does not list"
            raise _differs(name, mdp, pair, fault)
        times[k] += 1
        tries[pair] += 1
        left = 0 if terminated or truncated else left - 1
    return times


def _outcome(mdp: Mdp, pair: int, reached: int, reward: float, terminated: bool) -> int:
    """The first that matches, or -1. Where an episode terminates makes no difference."""
    for k in range(mdp.first_outcome[pair], mdp.first_outcome[pair + 1]):
        is_there = terminated == mdp.terminated[k] and (terminated or reached == mdp.next_state[k])
        if is_there and math.isclose(reward, mdp.reward[k], rel_tol=1e-6, abs_tol=1e-12):
            return k
    return -1


def _unlikely(times: Ints, tries: Any, chance: Any) -> Bools:
    chance = np.minimum(chance, 1)
    tail = np.minimum(binom.cdf(times, tries, chance), binom.sf(times - 1, tries, chance))
    return np.asarray(tail < FALSE_ALARM / 2 / len(times))


def _worded(reached: int, reward: float, terminated: bool) -> str:
    return f"(state {reached}, reward {reward:g}, terminated {bool(terminated)})"


def _differs(name: str, mdp: Mdp, pair: int, fault: str) -> InputError:
    return InputError(
        f"{name} does not follow its P. For action {mdp.action_ids.flat[pair]} in state "
        f"{pair // mdp.legal.shape[1]}, {fault}. Mend the table, or leave out env.table=true."
    )
