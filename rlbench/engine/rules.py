"""What a learner makes of fixed experience, which shows a change to its update rule.

A learner that draws random numbers has several outcomes. Its likely ones are kept, and must stay
possible, so the order of the draws plays no part. Where they are too many, their mean must stay.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np

from rlbench.arrays import Bools, Floats
from rlbench.engine.block import Runner, Trial

Rule = dict[str, list[list[float]]]  # by trial: its likely outcomes, or those of the first seeds

MOST_VARIANTS = 16  # of one function, by its own keys
MOST_OUTCOMES = 8
# An outcome that comes 4 times in 128 tries all but surely comes again in 5,000.
TRIES, LIKELY, RETRIES = 128, 4, 5000
SURE, SCATTERED = 4, 16  # so many tries that all agree, or that all differ, settle it
SAMPLED, SAMPLED_ENTRIES = 64, 24
BEYOND_CHANCE = 6  # standard errors of a paired difference
SECONDS = 2.0  # for one trial's tries, as a user's function can be slow


def rules_of(runners: Sequence[Runner]) -> dict[int, Rule]:
    """By the index of a setting: one for each learner."""
    variants: dict[Hashable, dict[Hashable, int]] = defaultdict(dict)
    for index, runner in enumerate(runners):
        function, keys = runner.learner
        variants[function].setdefault(keys, index)
    rules = {}
    for firsts in variants.values():
        for index in list(firsts.values())[:: -(-len(firsts) // MOST_VARIANTS)]:
            rules[index] = _rule(runners[index])
    return rules


def _rule(runner: Runner) -> Rule:
    rule: Rule = {}
    settled = set()
    trials: Mapping[str, Trial] = {}
    with suppress(Exception):  # a user's function may not fit this experience
        trials = runner.trials()
    for name, trial in trials.items():
        if trial.follows not in settled:
            with suppress(Exception):
                rule[name], is_settled = (_by_seed if trial.is_by_seed else _likely)(trial)
                settled |= {name} if is_settled else set()
    return {name: outcomes for name, outcomes in rule.items() if outcomes}


def _likely(trial: Trial) -> tuple[list[list[float]], bool]:
    """Its likely outcomes, and whether there is only the one."""
    counts: Counter[tuple[float, ...]] = Counter()
    deadline = time.monotonic() + SECONDS
    for seed in range(TRIES):
        outcome = trial.outcome(seed)
        if np.isfinite(outcome).all():
            counts[tuple(float(f"{value:.9g}") for value in outcome)] += 1
        if list(counts.values()) == [SURE if trial.may_draw else 1] == [seed + 1]:
            return [list(*counts)], True
        if len(counts) == seed + 1 == SCATTERED or time.monotonic() > deadline:
            break
    return [list(each) for each, n in counts.most_common(MOST_OUTCOMES) if n >= LIKELY], False


def _by_seed(trial: Trial) -> tuple[list[list[float]], bool]:
    outcomes: list[list[float]] = []
    deadline = time.monotonic() + SECONDS
    while len(outcomes) < SAMPLED and time.monotonic() < deadline:
        outcome = trial.outcome(len(outcomes))[:SAMPLED_ENTRIES]
        outcomes.append([float(f"{value:.7g}") for value in outcome])
    return outcomes if np.isfinite(outcomes).all() else [], False


def changes(runner: Runner, rule: Rule) -> Iterator[str]:
    """Says how the first outcome that is no longer possible has moved."""
    try:
        trials = runner.trials()
        for name in filter(trials.__contains__, rule):
            yield from (_moved if trials[name].is_by_seed else _lost)(trials[name], rule[name])
    except Exception as error:
        yield f"it now fails: {error}"


def _moved(trial: Trial, stored: list[list[float]]) -> Iterator[str]:
    """An edit that keeps the draws moves most seeds one way. Other draws move them both ways."""
    old = np.array(stored)
    new = np.array([trial.outcome(seed)[:SAMPLED_ENTRIES] for seed in range(len(old))])
    if new.shape != old.shape or len(old) < SAMPLED / 2:
        return
    gaps = np.where(_is_near(old, new, trial.tolerance), 0, new - old)
    error = gaps.std(axis=0, ddof=1) / np.sqrt(len(old))
    for entry in np.flatnonzero(np.abs(gaps.mean(axis=0)) > BEYOND_CHANCE * error)[:1]:
        yield f"a mean that was {old[:, entry].mean():.4g} is now {new[:, entry].mean():.4g}"


def _lost(trial: Trial, stored: list[list[float]]) -> Iterator[str]:
    missing, seen = np.array(stored), dict[bytes, Floats]()
    for seed in range(RETRIES if trial.may_draw else 1):
        outcome = trial.outcome(seed)
        if len(outcome) != missing.shape[1]:  # it now needs a table of another size
            return
        seen[outcome.tobytes()] = outcome
        missing = missing[~_is_near(missing, outcome, trial.tolerance).all(axis=1)]
        if not len(missing):
            return
        if seed == 2 * TRIES and len(seen) == 1:
            break
    nearest = min(
        seen.values(),
        key=lambda outcome: np.nan_to_num(np.abs(outcome - missing[0]), nan=np.inf).sum(),
    )
    entry = int(np.argmin(_is_near(missing[0], nearest, trial.tolerance)))
    yield f"a value that was {missing[0, entry]:.7g} is now {nearest[entry]:.7g}"


def _is_near(stored: Floats, outcome: Floats, tolerance: float) -> Bools:
    return np.isclose(outcome, stored, rtol=tolerance, atol=tolerance)
