"""Policies, as the probability of each action in each state."""

from typing import Any

import numpy as np

from rlbench.arrays import Floats
from rlbench.envs.entries import flat_entries, no_such_action, positions, repeats, without_steps
from rlbench.envs.horizon import at_every_step
from rlbench.envs.model import Log, Problem
from rlbench.errors import suggest


def uniform(problem: Problem) -> Floats:
    """Every legal action equally often. A state without actions has a row of zeros."""
    return problem.legal / np.maximum(problem.action_counts, 1)[:, None]


def read_policy(path: Any, problem: Problem) -> Floats:
    """Read a CSV of state, action and probability.

    A state that the file leaves out has a row of zeros, unless it has only one action. Rows are
    skipped for a state that has no actions, or that a log never visits. Under a horizon, a file
    whose states have no step holds at every step.
    """
    from rlbench.envs.sheet import Sheet  # pyarrow is slow to import

    sheet = Sheet(path, ("state", "action", "probability"))
    states, (named_state,) = sheet.names("state")
    if unrolled := without_steps(problem, states):
        plain, horizon = unrolled
        return at_every_step(plain, read_policy(path, plain), horizon)
    actions, (named_action,) = sheet.names("action")
    state = positions(states, problem.states)[named_state]
    action = positions(actions, problem.actions)[named_action]
    is_log = isinstance(problem, Log)

    def unknown_state(row: int) -> str:
        name = states[named_state[row]]
        return f"there is no state {name!r}. {suggest(name, problem.states)}"

    def illegal_action(row: int) -> str:
        name = actions[named_action[row]]
        hint = f" If the log never shows it, add env.actions=[{name}]." * is_log
        return no_such_action(problem, state[row], name) + hint

    if not is_log or (state < 0).all():
        sheet.refuse(state < 0, unknown_state)
    used = (state >= 0) & (problem.action_counts[state] > 0)
    repeated = repeats(named_state * len(actions) + named_action)
    sheet.refuse(repeated, lambda _: "this state and action already have a row.")
    chance = sheet.probabilities(
        np.where(used, state, -1), lambda row: f"state {states[named_state[row]]!r}"
    )
    used &= chance > 0

    entries = flat_entries(problem, state, action)
    sheet.refuse(used & (entries < 0), illegal_action)

    policy = np.zeros(problem.legal.shape)
    policy[problem.action_counts == 1, 0] = 1.0
    policy.flat[entries[used]] = chance[used]
    return policy
