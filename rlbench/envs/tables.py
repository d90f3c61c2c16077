"""Packs a list of outcomes into an Mdp."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rlbench.arrays import Bools, Ints
from rlbench.envs.model import Mdp
from rlbench.errors import InputError

MAX_STATES = 2_000_000
MAX_ENTRIES = 20_000_000  # states x the most actions of any state: the size of a table of q
SUM_TOLERANCE = 1e-5  # lets thirds be written to six places
ONLY_ACTION = "step"  # of a file that names none
END = "end"  # where built-in episodes lead when no other state is the natural place


class Outcome(NamedTuple):
    """One thing that can follow an action."""

    state: str
    action: str
    next_state: str
    probability: float = 1.0
    reward: float = 0.0
    terminated: bool = False
    reward_sd: float = 0.0


def check_size(states: int, width: int, what: str = "The problem") -> None:
    if states > MAX_STATES:
        raise InputError(f"{what} has {states:,} states; the limit is {MAX_STATES:,}.")
    if states * width > MAX_ENTRIES:
        raise InputError(
            f"{what} has {states:,} states and up to {width:,} actions in one; "
            f"the limit on their product is {MAX_ENTRIES:,}."
        )


def every_action(acts: ArrayLike, width: int) -> Ints:
    """`action_ids` for a problem in which each state that acts has all the actions."""
    return np.where(np.asarray(acts)[:, None], np.arange(width, dtype=np.int64), -1)


def absorbing(size: int, state: Ints, next_state: Ints, pays: Bools) -> Bools:
    """The states that no outcome leaves or pays in: how a table without flags says "the end"."""
    return np.isin(np.arange(size), state[(next_state != state) | pays], invert=True)


def pack(
    *,
    states: Sequence[str],
    actions: Sequence[str],
    start: int | ArrayLike,
    state: ArrayLike,
    action: ArrayLike,
    next_state: ArrayLike,
    reward: ArrayLike,
    terminated: ArrayLike,
    probability: ArrayLike = 1.0,
    reward_sd: ArrayLike = 0.0,
    what: str = "The problem",
    **details: Any,
) -> Mdp:
    """An Mdp from columns that broadcast together, with outcomes in any order.

    States and actions are indices, and `start` is one state or the chance of each. Every state
    numbers its actions in the order of `actions`.
    """
    columns = np.broadcast_arrays(
        np.asarray(state, dtype=np.int64) * len(actions) + np.asarray(action, dtype=np.int64),
        np.asarray(next_state, dtype=np.int64),
        np.asarray(probability, dtype=np.float64),
        np.asarray(reward, dtype=np.float64),
        np.asarray(reward_sd, dtype=np.float64),
        np.asarray(terminated, dtype=np.bool_),
    )
    key, leads_to, chance, mean, sd, ends = (column.ravel() for column in columns)
    possible = np.flatnonzero(chance > 0)
    order = possible[np.argsort(key[possible], kind="stable")]

    pairs, outcome_counts = np.unique(key[order], return_counts=True)
    pair_state, pair_action = np.divmod(pairs, len(actions))
    number = np.arange(len(pairs)) - np.searchsorted(pair_state, pair_state)
    width = int(number.max()) + 1
    check_size(len(states), width, what)
    action_ids = np.full((len(states), width), -1, dtype=np.int64)
    action_ids[pair_state, number] = pair_action
    first_outcome = np.zeros(action_ids.size + 1, dtype=np.int64)
    first_outcome[pair_state * width + number + 1] = outcome_counts

    return Mdp(
        states=states,
        actions=actions,
        action_ids=action_ids,
        start=np.array(
            np.arange(len(states)) == start if np.ndim(start) == 0 else start, dtype=np.float64
        ),
        first_outcome=np.cumsum(first_outcome),
        next_state=leads_to[order],
        probability=chance[order],
        reward=mean[order],
        reward_sd=sd[order],
        terminated=ends[order],
        **details,
    )


def pack_named(outcomes: Iterable[Outcome], start: ArrayLike = 0, **details: Any) -> Mdp:
    """An Mdp whose states and actions are numbered as they come, the states that act first."""
    state, action, next_state, probability, reward, terminated, sd = zip(*outcomes, strict=True)
    states = {name: index for index, name in enumerate(dict.fromkeys(state + next_state))}
    actions = {name: index for index, name in enumerate(dict.fromkeys(action))}
    return pack(
        states=tuple(states),
        actions=tuple(actions),
        start=start,
        state=[states[name] for name in state],
        action=[actions[name] for name in action],
        next_state=[states[name] for name in next_state],
        probability=probability,
        reward=reward,
        reward_sd=sd,
        terminated=terminated,
        **details,
    )
