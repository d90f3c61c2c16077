"""Reads an MDP from a CSV with one row for each outcome."""

from typing import Any

from rlbench.envs.files import MDP_COLUMNS
from rlbench.envs.model import Mdp
from rlbench.envs.sheet import Sheet
from rlbench.envs.tables import pack
from rlbench.errors import suggest


def read_mdp(source: Any) -> Mdp:
    sheet = Sheet(source, MDP_COLUMNS, optional=("reward_sd",))
    states, visits = sheet.names("state", "next_state")
    actions, choices = sheet.names("action")
    (state, next_state), (action,) = visits, choices
    sheet.refuse(next_state < 0, lambda _: "the next_state is missing.")
    reward = sheet.numbers("reward")
    terminated = sheet.flags("terminated", if_empty=False)
    sheet.warn_of_lookalikes(states, visits)
    sheet.warn_of_lookalikes(actions, choices)
    probability = sheet.probabilities(
        state * len(actions) + action,
        lambda row: f"action {actions[action[row]]!r} in state {states[state[row]]!r}",
    )

    acting = int(state.max()) + 1  # the states that act are numbered first

    def no_way_on(row: int) -> str:
        name = states[next_state[row]]
        return (
            f"state {name!r} has no way on. Give it rows, or set terminated to true here. "
            f"{suggest(name, states[:acting])}"
        )

    sheet.refuse((next_state >= acting) & ~terminated & (probability > 0), no_way_on)
    return pack(
        states=tuple(states),
        actions=tuple(actions),
        start=0,
        state=state,
        action=action,
        next_state=next_state,
        probability=probability,
        reward=reward,
        reward_sd=sheet.numbers("reward_sd", low=0) if sheet.has("reward_sd") else 0.0,
        terminated=terminated,
        what=str(sheet.path),
    )
