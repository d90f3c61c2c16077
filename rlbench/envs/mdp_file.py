"""Reads an MDP from a CSV with one row for each outcome."""

import logging
import reprlib
from typing import Any

import numpy as np

from rlbench.envs.model import Mdp
from rlbench.envs.sheet import Sheet
from rlbench.envs.tables import absorbing, pack
from rlbench.errors import suggest

log = logging.getLogger(__name__)


def read_mdp(source: Any) -> Mdp:
    required = ("state", "next_state", "probability", "reward")
    sheet = Sheet(source, required, optional=("action", "terminated", "done", "reward_sd"))
    states, visits = sheet.names("state", "next_state")
    actions, action = sheet.actions()
    state, next_state = visits
    sheet.refuse(next_state < 0, lambda _: "the next_state is missing.")
    reward = sheet.numbers("reward")
    reward_sd = sheet.numbers("reward_sd", low=0) if sheet.has("reward_sd") else 0.0
    sheet.warn_of_lookalikes(states, visits)
    probability = sheet.probabilities(
        state * len(actions) + action,
        lambda row: (
            f"action {actions[action[row]]!r} in " * sheet.has("action")
            + f"state {states[state[row]]!r}"
        ),
    )
    is_possible = probability > 0
    acting = int(state.max()) + 1  # the states that act are numbered first

    def no_way_on(row: int) -> str:
        name = states[next_state[row]]
        return (
            f"state {name!r} has no way on. Give it rows, or set terminated to true here. "
            f"{suggest(name, states[:acting])}"
        )

    if flag := next(filter(sheet.has, ("terminated", "done")), None):
        terminated = sheet.flags(flag, if_empty=False)
        sheet.refuse((next_state >= acting) & ~terminated & is_possible, no_way_on)
    else:
        sheet.dead_ends(states, visits, is_possible)
        pays = (reward != 0) | (reward_sd != 0)
        ends = absorbing(len(states), *(each[is_possible] for each in (state, next_state, pays)))
        terminated = ends[next_state]
        if ends.any():  # a misspelt next_state would show here
            names = reprlib.repr([states[s] for s in np.flatnonzero(ends)])
            log.info("%s: episodes end in %s.", sheet.path, names[1:-1])
    return pack(
        states=tuple(states),
        actions=actions,
        start=0,
        state=state,
        action=action,
        next_state=next_state,
        probability=probability,
        reward=reward,
        reward_sd=reward_sd,
        terminated=terminated,
        what=str(sheet.path),
    )
