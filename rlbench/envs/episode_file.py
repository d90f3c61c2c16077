"""Reads a log from a CSV with one row for each step: episodes, or transitions without any."""

from typing import Any

import numpy as np

from rlbench.arrays import Bools, Ints
from rlbench.envs.model import Log
from rlbench.envs.options import as_name
from rlbench.envs.sheet import Sheet
from rlbench.envs.tables import END, check_size, every_action
from rlbench.envs.transitions import flagged_endings, refuse_unknown_columns, split_transitions
from rlbench.errors import InputError


def read_episodes(source: Any, actions: Any = None, in_order: bool = False) -> Log:
    """`actions` lists actions that the agent had, besides those that the log shows.

    `in_order` says that where one transition does not lead to the next, an episode was cut short.
    """
    optional = ("episode", "action", "next_state", "terminated", "truncated", "done")
    sheet = Sheet(source, ("state", "reward"), optional)
    reward = sheet.numbers("reward")
    action_names, action = _actions(sheet, actions)

    has_next = sheet.has("next_state")
    states, visits = sheet.names("state", "next_state") if has_next else sheet.names("state")
    sheet.warn_of_lookalikes(states, visits)
    visits = visits if has_next else np.vstack([visits, np.full(sheet.rows, -1)])
    state, next_state = visits
    if sheet.has("episode"):
        (is_last, ends), lacks = _split_episodes(sheet, states, visits), dict[str, str]()
    else:
        refuse_unknown_columns(sheet, state, action)
        is_last, ends, lacks = split_transitions(sheet, states, visits, reward, in_order)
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
        lacks=lacks,
    )


def _split_episodes(sheet: Sheet, states: list[str], visits: Ints) -> tuple[Bools, Bools]:
    """The rows that are their episode's last, and those that terminate it."""
    is_last, (state, next_state) = _last_steps(sheet), visits
    sheet.refuse(
        ~is_last & (next_state >= 0) & (next_state != np.roll(state, -1)),
        lambda row: (
            f"next_state is {states[next_state[row]]!r}, "
            f"but the episode goes on from {states[state[row + 1]]!r}."
        ),
    )
    flags, ends, is_said = flagged_endings(sheet)
    for column, is_true in flags.items():
        cause = f"{column} is true, but the episode goes on."
        sheet.refuse(is_true & ~is_last, lambda _, cause=cause: cause)  # type: ignore[misc]
    if "truncated" in flags:  # a last row that was not cut short has terminated
        is_open = ~is_said & ~sheet.empty("truncated")
        ends, is_said = ends | is_open, is_said | is_open
    sheet.refuse(
        is_last & ~is_said & np.isin(next_state, state),
        lambda row: (
            f"the episode stops in {states[next_state[row]]!r}, where others go on. Say in a "
            "terminated column whether it ended there (true) or was cut short (false)."
        ),
    )
    return is_last, is_last & (ends | ~is_said)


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
            "Keep the rows of each episode together, or drop the column if they are shuffled."
        ),
    )
    return np.append(change[1:] > 0, True)


def _actions(sheet: Sheet, listed: Any) -> tuple[tuple[str, ...], Ints]:
    if listed is not None and not sheet.has("action"):
        raise InputError(f"env.actions is given, but {sheet.path} has no actions.")
    if not isinstance(listed, list | tuple | None):
        raise InputError(f"env.actions must be a list such as [left,right], not {listed!r}.")
    names, action = sheet.actions()
    return tuple(dict.fromkeys([*names, *map(as_name, listed or ())])), action


def _unused_name(states: list[str]) -> str:
    name = END
    while name in states:
        name += "_"
    return name
