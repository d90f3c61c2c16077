"""Finds states and actions, given by name, in a problem's tables."""

from collections.abc import Sequence

import numpy as np

from rlbench.arrays import Bools, Ints
from rlbench.envs.model import Mdp, Problem
from rlbench.errors import suggest


def positions(names: Sequence[str], among: Sequence[str]) -> Ints:
    """-1 for a name that is not there."""
    position = {name: index for index, name in enumerate(among)}
    return np.array([position.get(name, -1) for name in names], dtype=np.int64)


def flat_entries(problem: Problem, state: Ints, action: Ints) -> Ints:
    """Places in a flat table [s, a], for indices into `actions`; -1 where a state lacks one."""
    entries = np.flatnonzero(problem.legal)
    keys = (
        entries // problem.legal.shape[1] * len(problem.actions) + problem.action_ids.flat[entries]
    )
    order = np.argsort(keys, kind="stable")
    wanted = state * len(problem.actions) + action
    found = order[np.minimum(np.searchsorted(keys, wanted, sorter=order), len(keys) - 1)]
    return np.where((action >= 0) & (keys[found] == wanted), entries[found], -1)


def no_such_action(problem: Problem, s: int, name: str) -> str:
    legal = [problem.actions[each] for each in problem.action_ids[s] if each >= 0]
    return f"state {problem.states[s]!r} has no action {name!r}. {suggest(name, legal)}"


def repeats(keys: Ints) -> Bools:
    """Whether each has come before."""
    repeated = np.ones(len(keys), dtype=np.bool_)
    repeated[np.unique(keys, return_index=True)[1]] = False
    return repeated


def without_steps(problem: Problem, states: Sequence[str]) -> tuple[Mdp, int] | None:
    """The plain MDP and the horizon, if the problem has one and these states name no step."""
    unrolled = problem.unrolled if isinstance(problem, Mdp) else None
    return unrolled if unrolled and set(states).isdisjoint(problem.states[:-1]) else None
