"""The transition tables of Gymnasium's toy text environments, where they are the whole truth."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv

from rlbench.envs.grids import CLIFF, MOVES
from rlbench.envs.model import Grid, Mdp
from rlbench.envs.tables import SUM_TOLERANCE, pack
from rlbench.errors import InputError


def follows_its_table(env: Any) -> bool:
    """Whether `step` and `reset` are code that is known to do nothing but sample the table."""
    if isinstance(env, TaxiEnv) and getattr(env, "fickle_passenger", False):
        return False
    return any(runs_as(env, known) for known in (FrozenLakeEnv, CliffWalkingEnv, TaxiEnv))


def runs_as(env: Any, kind: type[Any]) -> bool:
    """Whether it is of this kind, with `step` and `reset` overridden by no subclass or patch."""
    return isinstance(env, kind) and all(
        getattr(getattr(env, method), "__func__", None) is getattr(kind, method)
        for method in ("step", "reset")
    )


def table_of(env: Any, name: str, is_masked: bool, start: Any) -> Mdp:
    """Only the states in which an episode can be keep their actions: `P` moves on from goals."""
    size, width = int(env.observation_space.n), int(env.action_space.n)
    start = np.asarray(start, dtype=np.float64)
    if start.shape != (size,) or not _sums_to_one(start):
        raise InputError(f"{name} has no start, or its start probabilities do not sum to 1.")

    queue = np.flatnonzero(start).tolist()
    seen, rows = set(queue), []
    for state in queue:
        has_mask = is_masked and isinstance(env, TaxiEnv)
        for action, outcomes in _moves(env.P, state, width, name):
            if has_mask and not env.action_mask(state)[action]:
                continue
            if not _sums_to_one([outcome[0] for outcome in outcomes]):
                raise InputError(
                    f"{name}: the outcomes of action {action} in state {state} "
                    "are not probabilities that sum to 1."
                )
            for chance, reached, reward, terminated in outcomes:
                if not (0 <= reached < size and np.isfinite(reward)):
                    raise InputError(
                        f"{name}: action {action} in state {state} leads to state {reached} "
                        f"with reward {reward}, which is out of range."
                    )
                rows.append((state, action, chance, reached, reward, terminated))
                if chance > 0 and not terminated and reached not in seen:
                    seen.add(reached)
                    queue.append(reached)

    columns = ("state", "action", "probability", "next_state", "reward", "terminated")
    mdp = pack(
        states=tuple(map(str, range(size))),
        actions=tuple(map(str, range(width))),
        start=start,
        grid=_grid(env, size),
        what=name,
        **dict(zip(columns, np.array(rows, dtype=np.float64).T, strict=True)),
    )
    return replace(mdp, is_from_gymnasium=True)


def _moves(P: Any, state: int, width: int, name: str) -> list[tuple[int, Any]]:
    """The actions that `P` gives a state, each with its outcomes."""
    with suppress(LookupError, TypeError):
        row = P[state]
        listed = row.items() if isinstance(row, Mapping) else enumerate(row)
        moves = [(action, outcomes) for action, outcomes in listed if len(outcomes)]
        if moves and all(0 <= a < width and set(map(len, each)) == {4} for a, each in moves):
            return moves
    raise InputError(
        f"{name}: episodes reach state {state}, so P[{state}][action] must be a list of "
        "(probability, next state, reward, terminated)."
    )


def _sums_to_one(chances: Any) -> bool:
    return bool(abs(sum(chances) - 1) <= SUM_TOLERANCE and min(chances) >= 0)


def _grid(env: Any, size: int) -> Grid | None:
    if isinstance(env, FrozenLakeEnv):
        rows = tuple("".join(row).replace("F", ".") for row in np.asarray(env.desc, dtype=str))
        directions = ("left", "down", "right", "up")
    elif isinstance(env, CliffWalkingEnv):
        rows, directions = CLIFF, ("up", "right", "down", "left")
    else:
        return None
    if size != len(rows) * len(rows[0]):
        return None
    return Grid(
        rows=rows,
        cells={str(state): divmod(state, len(rows[0])) for state in range(size)},
        moves={str(action): MOVES[name] for action, name in enumerate(directions)},
    )
