"""Policies, as the probability of each action in each state."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rlbench.arrays import Floats, Ints
from rlbench.envs.horizon import at_every_step
from rlbench.envs.model import Log, Mdp, Problem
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
    if (
        isinstance(problem, Mdp)
        and problem.unrolled
        and set(states).isdisjoint(problem.states[:-1])
    ):
        plain, horizon = problem.unrolled
        return at_every_step(plain, read_policy(path, plain), horizon)
    actions, (named_action,) = sheet.names("action")
    state = _positions(states, problem.states)[named_state]
    action = _positions(actions, problem.actions)[named_action]
    is_log = isinstance(problem, Log)

    def unknown_state(row: int) -> str:
        name = states[named_state[row]]
        return f"there is no state {name!r}. {suggest(name, problem.states)}"

    def illegal_action(row: int) -> str:
        name = actions[named_action[row]]
        legal = [problem.actions[each] for each in problem.action_ids[state[row]] if each >= 0]
        hint = suggest(name, legal)
        if is_log:
            hint += f" If the log never shows it, add env.actions=[{name}]."
        return f"state {states[named_state[row]]!r} has no action {name!r}. {hint}"

    if not is_log or (state < 0).all():
        sheet.refuse(state < 0, unknown_state)
    used = (state >= 0) & (problem.action_counts[state] > 0)
    repeated = np.ones(sheet.rows, dtype=np.bool_)
    repeated[np.unique(named_state * len(actions) + named_action, return_index=True)[1]] = False
    sheet.refuse(repeated, lambda _: "this state and action already have a row.")
    chance = sheet.probabilities(
        np.where(used, state, -1), lambda row: f"state {states[named_state[row]]!r}"
    )
    used &= chance > 0

    # Find each row's entry among the legal ones by searching on (state, action name).
    entries = np.flatnonzero(problem.legal)
    keys = (
        entries // problem.legal.shape[1] * len(problem.actions) + problem.action_ids.flat[entries]
    )
    order = np.argsort(keys, kind="stable")
    wanted = state * len(problem.actions) + action
    found = order[np.minimum(np.searchsorted(keys, wanted, sorter=order), len(keys) - 1)]
    sheet.refuse(used & ((action < 0) | (keys[found] != wanted)), illegal_action)

    policy = np.zeros(problem.legal.shape)
    policy[problem.action_counts == 1, 0] = 1.0
    policy.flat[entries[found[used]]] = chance[used]
    return policy


def _positions(names: Sequence[str], among: Sequence[str]) -> Ints:
    position = {name: index for index, name in enumerate(among)}
    return np.array([position.get(name, -1) for name in names], dtype=np.int64)
