"""Narrows an episode that went wrong down to its first wrong update."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from rlbench.arrays import Floats
from rlbench.engine.block import Update
from rlbench.engine.keys import spelled
from rlbench.verification.experience import Episode, Trial
from rlbench.verification.recording import Record
from rlbench.verification.replaying import TOLERANCE, Disagreement
from rlbench.verification.verdict import Difference

_SHOWN_STEPS, _SHOWN_FEATURES, _SHOWN_ENTRIES = 12, 8, 5

Entry = tuple[str, str, str | None]  # table, state, action


def _is_close(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=TOLERANCE, abs_tol=TOLERANCE)


def _changes(updates: list[Update]) -> dict[Entry, list[tuple[int, Update]]]:
    """By entry, each with its place in the episode."""
    by_entry = defaultdict(list)
    for place, update in enumerate(updates):
        if not _is_close(update.before, update.after):
            by_entry[update.table, update.state, update.action].append((place, update))
    return by_entry


def _by_step(updates: list[Update]) -> list[Update]:
    """A step may move a weight in several parts, such as TDC's correction, or in one."""
    whole: dict[Any, Update] = {}
    for place, update in enumerate(updates):
        key = (update.step, update.state, update.action) if update.step >= 0 else place
        whole[key] = update._replace(before=whole.get(key, update).before)
    return list(whole.values())


def first_difference(record: Record, found: Disagreement) -> Difference:
    """Updates are paired entry by entry, as code in another style may order them otherwise."""
    log, played = record.trial.entries, record.played[found.number]
    is_linear, lists = bool(record.trial.coding), (found.updates, played.updates)
    ours, theirs = (_changes(_by_step(each) if is_linear else each) for each in lists)
    candidates = []
    for index in map(tuple, np.argwhere(found.entries)):
        table, s, *a = index
        name = record.tables[table] if record.tables else "w" if is_linear else "VQ"[len(a)]
        entry = (name, log.states[s], log.actions[a[0]] if a else None)
        ends = float(found.expected[index]), float(played.after[index])
        place, step, *values = _first_of(ours[entry], theirs[entry], *ends)
        candidates.append((place, Difference(found.number + 1, step, *entry, *values)))
    return min(candidates, key=lambda candidate: candidate[0])[1]


def _first_of(
    ours: list[tuple[int, Update]], theirs: list[tuple[int, Update]], expected: float, got: float
) -> tuple[float, int | None, float, float, float, float]:
    """For one entry: the update's place and step, then before, target, expected and got."""
    start = ours[0][1].before if ours else expected
    at_the_end = (math.inf, None, start, math.nan, expected, got)
    if not (theirs or _is_close(start, got)):  # it wrote in a way that cannot be watched
        return at_the_end
    for k, (place, update) in enumerate(ours):
        after = theirs[k][1].after if k < len(theirs) else update.before
        if not _is_close(after, update.after):
            if k == 0 and len(theirs) == 1 < len(ours):  # it may have gathered its updates in one
                return (place, *at_the_end[1:])
            return place, update.step, update.before, update.target, update.after, after
    for _, extra in theirs[len(ours) :][:1]:
        step = extra.step if extra.step >= 0 else None
        return 1e18 + extra.step, step, extra.before, math.nan, extra.before, extra.after
    return at_the_end


def described(
    trial: Trial, keys: list[str], number: int, episode: Episode, step: int | None
) -> str:
    """The hyperparameters, and the episode with its actions if there is a choice of them."""
    log, (states, actions, rewards, terminated) = trial.log, episode
    values = " ".join(f"{key}={spelled(trial.keys[key])}" for key in keys)
    first = max(0, min((step or 0) - _SHOWN_STEPS // 2, len(rewards) - _SHOWN_STEPS))
    shown = range(first, min(len(rewards), first + _SHOWN_STEPS))
    lines = [f"With {values}, episode {number + 1} of {trial.source or 'the test'} goes:"]
    for t in shown:
        action = f", {log.actions[actions[t]]}" if len(actions) else ""
        ending = " (terminated)" if terminated else " (cut short by a time limit)"
        lines.append(
            f"  step {t}: {log.states[states[t]]}{action} -> {log.states[states[t + 1]]}, "
            f"reward {rewards[t]:g}{ending * (t + 1 == len(rewards))}"
        )
    if trial.coding:
        lines += _features(trial, list(dict.fromkeys(states[first : shown.stop + 1].tolist())))
    return "\n".join(lines)


def _features(trial: Trial, states: list[int]) -> Iterator[str]:
    assert trial.coding
    for s, x in zip(states, trial.coding.matrix[states].toarray(), strict=True):
        yield f"  x({trial.log.states[s]}) = {_vector(x)}"


def shown_weights(record: Record, number: int) -> str:
    """Those with which an episode starts, if they are few."""
    (w,) = record.played[number - 1].after if number else record.start
    if len(w) > _SHOWN_FEATURES:
        return ""
    names = [f" of {action}" for action in record.trial.log.actions] if w.ndim == 2 else [""]
    columns = zip(names, np.atleast_2d(w.T), strict=False)
    return "".join(f"\n  w{name} starts at {_vector(column)}" for name, column in columns)


def _vector(x: Floats) -> str:
    """A long one by its first entries that are not 0."""
    if len(x) <= _SHOWN_FEATURES:
        return f"[{', '.join(f'{each:.6g}' for each in x)}]"
    entries = [f"{i}: {x[i]:.4g}" for i in np.flatnonzero(x)]
    return f"{{{', '.join(entries[:_SHOWN_ENTRIES])}{', ...' * (len(entries) > _SHOWN_ENTRIES)}}}"
