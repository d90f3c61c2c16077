"""What a function's updates show of it, when no known mistake explains them."""

import itertools
import math
from collections.abc import Iterator, Mapping

import numpy as np

from rlbench.arrays import Bools, Floats
from rlbench.verification.recording import Played, Record
from rlbench.verification.verdict import Difference

_MOST_TERMS, _FEWEST_STEPS = 4, 8
_NOISE = 1e-4

Formula = Mapping[str, float]  # the factor of each term


def implied_target(difference: Difference) -> Iterator[str]:
    """For a method whose update is a step toward a target."""
    *_, before, target, expected, got = difference
    if math.isfinite(target + got) and before not in (expected, got):
        ratio = (got - before) / (expected - before)
        yield (
            f"If its step size is right, its target there was "
            f"{before + ratio * (target - before):.6g}, and the right one is {target:.6g}."
            + f" If its target is right, it stepped {ratio:.6g} times as far as it should."
            * bool(ratio > 0)
        )


def implied_step(difference: Difference) -> Iterator[str]:
    """For a weight, whose step has no target."""
    *_, before, _, expected, got = difference
    if difference.step is not None and math.isfinite(got) and before not in (expected, got):
        ratio = (got - before) / (expected - before)
        yield f"It moved that weight {ratio:.6g} times as far as it should."


def stray_updates(record: Record) -> Iterator[str]:
    """Changes to entries that the episode gave no reason to change."""
    before, log = record.start, record.trial.log
    for number, played in enumerate(record.played):
        (states, actions, *_), after = played.episode, played.after
        is_stray = (after != before).any(axis=0) & np.isfinite(before).all(axis=0)
        is_stray[(states[:-1], actions)[: is_stray.ndim]] = is_stray[log.action_counts == 0] = False
        for s, *a in np.argwhere(is_stray)[:1]:
            entry = log.states[s] + "".join(f", {log.actions[log.action_ids[s, b]]}" for b in a)
            is_shared = after.ndim == 3 and not np.ptp(after, axis=1).any()
            yield (
                f"In episode {number + 1} it changed the value of {entry}, which that episode "
                "did not visit."
                + " All its rows are equal, as when [row] * n repeats one list."
                * is_shared
            )
            return
        before = after


def _right_formula(name: str, gamma: float, epsilon: float) -> Formula | None:
    later = {
        "td0": {"V[s_next]": 1.0},
        "sarsa": {"Q[s_next, a_next]": 1.0},
        "q_learning": {"max(Q[s_next])": 1.0},
        "expected_sarsa": {"max(Q[s_next])": 1 - epsilon, "mean(Q[s_next])": epsilon},
    }.get(name)
    return later and {"r": 1.0} | {term: gamma * share for term, share in later.items()}


def inferred_rule(name: str, record: Record) -> Iterator[str]:
    """For a one-step method: on which steps its target is wrong, and a formula that gives it."""
    keys = record.trial.keys
    right = _right_formula(name, keys["gamma"], keys["epsilon"])
    if right is None or isinstance(keys["alpha"], str) or not keys["alpha"]:
        return
    steps = [step for played in record.played for step in _steps(played, record)]
    if not steps:
        return
    terms = {term: np.array([step[0][term] for step in steps]) for term in steps[0][0]}
    cases = {case: np.array([step[1][case] for step in steps]) for case in steps[0][1]}
    used, ends = np.array([step[2] for step in steps]), cases["the step terminates the episode"]
    if not np.isfinite(used).all():
        return
    wanted = np.where(ends, terms["r"], sum(right[term] * terms[term] for term in right))
    wrong = np.abs(used - wanted) > _NOISE * (1 + np.abs(wanted))
    if wrong.sum() < 3:
        return
    fitting = [case for case, holds in cases.items() if holds[wrong].all() and not holds.all()]
    case = min(fitting, key=lambda case: cases[case].sum(), default=None)
    if case and wrong[cases[case]].mean() > 0.7:
        yield f"Its target is wrong only when {case}."
    if found := _formula(terms, used, wrong & ~ends):
        yield (
            f"With alpha={keys['alpha']:g} and gamma={keys['gamma']:g}, its wrong updates before "
            f"an episode's end all have the target {_spelled(found)}. "
            f"The right one is {_spelled(right)}."
        )


def _steps(
    played: Played, record: Record
) -> Iterator[tuple[dict[str, float], dict[str, bool], float]]:
    """For each step: the terms that a target may hold, what is true of it, and the target used."""
    states, actions, rewards, terminated = played.episode
    tables = _tables(played, record)
    for t in range(min(len(tables) - 1, len(rewards) - (not terminated))):
        table, s, a, r, s_next = tables[t], states[t], actions[t], rewards[t], states[t + 1]
        ends, row = t + 1 == len(rewards), table[s_next]
        terms = {"r": r}
        if table.ndim == 1:
            entry = (s,)
            terms |= {"V[s_next]": row, "V[s]": table[s]}
        else:
            entry = (s, a)  # type: ignore[assignment]
            terms |= {"max(Q[s_next])": row.max(), "Q[s_next, a_next]": row[actions[t + 1 - ends]]}
            terms |= {"mean(Q[s_next])": row.mean(), "min(Q[s_next])": row.min()}
            terms |= {"Q[s_next, a]": row[a], "Q[s, a]": table[s, a], "max(Q[s])": table[s].max()}
        terms |= {"": 1.0, "(the reward before)": rewards[t - 1] if t else 0.0}
        terms |= {"(the rewards so far)": rewards[: t + 1].sum()}
        cases = {
            "the step terminates the episode": ends,
            "the step is an episode's first": t == 0,
            "the reward is below 0": r < 0,
            "the reward is 0": r == 0,
            "the reward is above 0": r > 0,
            "the step stays in its state": s == s_next,
            "the next state is numbered 0": s_next == 0,
            "the state came earlier in the episode": s in states[:t],
            "the next state's values are below 0": row.max() < 0,
            "the action is not the greedy one": table[entry] < table[s].max(),
        }
        change = tables[t + 1][entry] - table[entry]
        yield terms, cases, table[entry] + change / record.trial.keys["alpha"]


def _tables(played: Played, record: Record) -> list[Floats]:
    """Before each step, and after the last; none if the updates are not one for each step."""
    if played.before_steps:
        return [each[0] for each in (*played.before_steps, played.after)]
    log, tables = record.trial.log, [played.after[0]]
    updates = [(log.states.index(update.state), update.before) for update in played.updates]
    updates = [(s, before) for s, before in updates if log.action_counts[s]]
    for s, before in reversed(updates):
        tables.insert(0, np.where(np.arange(len(log.states)) == s, before, tables[0]))
    return tables if len(updates) == len(played.episode.rewards) else []


def _formula(terms: Mapping[str, Floats], targets: Floats, steps: Bools) -> Formula | None:
    """The shortest sum of the terms that gives the targets of these steps."""
    for size in range(1, _MOST_TERMS + 1) if steps.sum() >= _FEWEST_STEPS else ():
        for names in itertools.combinations(terms, size):
            columns = np.array([terms[name][steps] for name in names]).T
            factors = np.linalg.lstsq(columns, targets[steps])[0]
            if np.allclose(columns @ factors, targets[steps], _NOISE, _NOISE):
                return dict(zip(names, factors, strict=True))
    return None


def _spelled(formula: Formula) -> str:
    words = []
    for term, factor in formula.items():
        size = f"{abs(round(factor, 4)):g}"
        words += ["-" if factor < 0 else "+", term if size == "1" and term else f"{size} {term}"]
    return " ".join(word.strip() for word in words).removeprefix("+ ")
