"""Reads logged episodes from a CSV with one row for each step."""

from typing import Any

import numpy as np

from rlbench.arrays import Bools, Ints
from rlbench.envs.model import Log
from rlbench.envs.options import as_name
from rlbench.envs.sheet import Sheet
from rlbench.envs.tables import END, ONLY_ACTION, check_size, every_action
from rlbench.errors import InputError


def read_episodes(source: Any, actions: Any = None) -> Log:
    """`actions` lists actions that the agent had, besides those that the log shows."""
    optional = ("action", "next_state", "terminated", "truncated")
    sheet = Sheet(source, ("episode", "state", "reward"), optional)
    reward = sheet.numbers("reward")
    is_last = _last_steps(sheet)
    action_names, action = _actions(sheet, actions)

    has_next = sheet.has("next_state")
    states, visits = sheet.names("state", "next_state") if has_next else sheet.names("state")
    sheet.warn_of_lookalikes(states, visits)
    state, next_state = visits[0], visits[1] if has_next else np.full(sheet.rows, -1)
    sheet.refuse(
        ~is_last & (next_state >= 0) & (next_state != np.roll(state, -1)),
        lambda row: (
            f"next_state is {states[next_state[row]]!r}, "
            f"but the episode goes on from {states[state[row + 1]]!r}."
        ),
    )

    ends, is_said = _endings(sheet, is_last)
    sheet.refuse(
        is_last & ~is_said & np.isin(next_state, state),
        lambda row: (
            f"the episode stops in {states[next_state[row]]!r}, where others go on. Say in a "
            "terminated column whether it ended there (true) or was cut short (false)."
        ),
    )
    sheet.refuse(
        is_last & ~ends & (next_state < 0),
        lambda _: "the episode stops without terminating, so it needs a next_state.",
    )

    last_state, terminated = next_state[is_last], ends[is_last]
    if (last_state < 0).any():
        last_state[last_state < 0] = len(states)
        states.append(_unused_name(states))
    check_size(len(states), len(action_names), str(sheet.path))
    # Where an episode was cut short the agent could have acted, and learners bootstrap from there.
    acts = np.zeros(len(states), dtype=np.bool_)
    acts[state] = acts[last_state[~terminated]] = True
    return Log(
        states=tuple(states),
        actions=action_names,
        action_ids=every_action(acts, len(action_names)),
        first_step=np.concatenate([[0], np.flatnonzero(is_last) + 1]),
        state=state,
        action=action,
        reward=reward,
        last_state=last_state,
        terminated=terminated,
        has_actions=sheet.has("action"),
    )


def _endings(sheet: Sheet, is_last: Bools) -> tuple[Bools, Bools]:
    """The rows that terminate, and those for which the file says. As in Gymnasium, that wins."""
    ends, is_said = is_last, np.zeros_like(is_last)
    for column, means_end in (("truncated", False), ("terminated", True)):
        if sheet.has(column):
            flags, is_filled = sheet.flags(column, if_empty=False), ~sheet.empty(column)
            cause = f"{column} is true, but the episode goes on."
            sheet.refuse(flags & ~is_last, lambda _, cause=cause: cause)  # type: ignore[misc]
            ends = np.where(is_filled, is_last & (flags == means_end), ends)
            is_said = is_said | is_filled
    return ends, is_said


def _last_steps(sheet: Sheet) -> Bools:
    labels, (episode,) = sheet.names("episode")
    numbered = sheet.numeric("episode")
    # A stray `#N/A` among numbers would silently split an episode.
    if numbered.mean() > 0.75:
        sheet.refuse(
            ~numbered,
            lambda row: f"episode {labels[episode[row]]!r} is not a number, as the others are.",
        )
    change = np.diff(episode, prepend=0)
    sheet.refuse(
        change < 0,
        lambda row: (
            f"episode {labels[episode[row]]!r} comes back after another. "
            "Keep the rows of each episode together."
        ),
    )
    return np.append(change[1:] > 0, True)


def _actions(sheet: Sheet, listed: Any) -> tuple[tuple[str, ...], Ints]:
    if not sheet.has("action"):
        if listed is not None:
            raise InputError(f"env.actions is given, but {sheet.path} has no actions.")
        return (ONLY_ACTION,), np.zeros(sheet.rows, dtype=np.int64)
    if not isinstance(listed, list | tuple | None):
        raise InputError(f"env.actions must be a list such as [left,right], not {listed!r}.")
    names, choices = sheet.names("action")
    sheet.warn_of_lookalikes(names, choices)
    return tuple(dict.fromkeys([*names, *map(as_name, listed or ())])), choices[0]


def _unused_name(states: list[str]) -> str:
    name = END
    while name in states:
        name += "_"
    return name
