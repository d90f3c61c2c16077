"""Finds the episodes among rows that do not number them, such as those of a replay buffer."""

import logging
from contextlib import suppress

import numpy as np
from scipy import sparse

from rlbench.arrays import Bools, Floats, Ints
from rlbench.envs.sheet import Sheet
from rlbench.errors import InputError

log = logging.getLogger(__name__)


def flagged_endings(sheet: Sheet) -> tuple[dict[str, Bools], Bools, Bools]:
    """The file's columns of flags, the rows that they terminate, and those that they decide.

    As in Gymnasium, `terminated` wins over `truncated`. As in Gym, `done` covers both.
    """
    ends = is_said = np.zeros(sheet.rows, dtype=np.bool_)
    flags = {}
    for column in filter(sheet.has, ("done", "truncated", "terminated")):  # the later ones win
        is_true = flags[column] = sheet.flags(column, if_empty=False)
        decides = is_true if column == "truncated" else ~sheet.empty(column)
        ends = np.where(decides, is_true & (column != "truncated"), ends)
        is_said = is_said | decides
    return flags, ends, is_said


def refuse_unknown_columns(sheet: Sheet, state: Ints, action: Ints) -> None:
    """One that holds probabilities or the ends of episodes must not be dropped without a word."""
    pair = np.unique(state * (action.max() + 1) + action, return_inverse=True)[1]
    has_ends = sheet.has("done") or sheet.has("terminated")
    for column in filter(sheet.has, sheet.ignored):
        meaning = ""
        with suppress(InputError):
            meaning = "done" * bool(not has_ends and sheet.flags(column, if_empty=False).any())
        with suppress(InputError):
            if np.allclose(np.bincount(pair, sheet.numbers(column, 0, 1)), 1, atol=0.01):
                meaning = "probability"
        if meaning:
            raise InputError(
                f"{sheet.place()}: the column {column!r} is not known, and looks like {meaning}. "
                f"Name it {meaning}, or else remove it."
            )


def split_transitions(
    sheet: Sheet, states: list[str], visits: Ints, reward: Floats, in_order: bool
) -> tuple[Bools, Bools, dict[str, str]]:
    """The rows that are an episode's last, those that terminate it, and `Log.lacks`."""
    (state, next_state), has_next = visits, sheet.has("next_state")
    flags, ends, is_said = flagged_endings(sheet)
    can_terminate = bool(flags.keys() & {"done", "terminated"})
    if not (has_next or can_terminate):
        raise InputError(f"{sheet.place()}: the steps need an episode, next_state or done column.")
    if not can_terminate:
        ends = sheet.dead_ends(states, visits, ~is_said) | (~is_said & (next_state < 0))
    elif has_next:
        sheet.dead_ends(states, visits, ~ends)
    is_marked = np.any([ends, *flags.values()], axis=0)
    is_last = np.append(is_marked[:-1], True)

    lacks, following = {}, np.roll(state, -1)
    leads_to = np.where(has_next | is_last, next_state, following)
    sheet.refuse(~is_last & (leads_to < 0), lambda _: "the next_state is missing.")
    jumps = ~is_last & (leads_to != following)
    if jumps.any() and not in_order:
        row = int(jumps.argmax())
        jump = (
            f"{sheet.place(row)} leads to {states[next_state[row]]!r}, "
            f"and the next row starts from {states[following[row]]!r}"
        )
        log.info("%s. So each row counts as an episode of one step.", jump)
        lacks["order"] = (
            f"the steps in the order in which they happened, but {jump}. Use a one-step method, "
            "such as td0, batch_td or q_learning; or, if the rows are in order and an episode was "
            "cut short there, add env.in_order=true."
        )
        is_last[:] = True  # rows that happen to chain are no more an episode than the others
    if not is_marked.any():
        lacks["episodes"] = (
            f"whole episodes, and none ends in {sheet.path}. Mark their last rows in a done "
            "column, or use a method that bootstraps, such as td0, batch_td or q_learning."
        )
    if (looping := _loops_on_rewards(len(states), state, leads_to, reward, ends)).any():
        lacks["discount"] = (
            f"a gamma below 1 here. In {sheet.path}, rewards go on for ever from state "
            f"{states[int(looping.argmax())]!r}, so its value has no limit. Give gamma=0.9, say."
        )
    return is_last | jumps, ends, lacks


def _loops_on_rewards(size: int, state: Ints, leads_to: Ints, reward: Floats, ends: Bools) -> Bools:
    """The states that pay, in a part of the transitions' graph that is never left."""
    leads_to = np.where(ends | (leads_to < 0), size, leads_to)
    graph = sparse.csr_array((np.ones(len(state)), (state, leads_to)), shape=(size + 1, size + 1))
    part = sparse.csgraph.connected_components(graph, connection="strong")[1]
    is_left = np.isin(part[:size], part[state][part[state] != part[leads_to]])
    return np.asarray(~is_left & (np.bincount(state, reward, size) != 0))
