"""Makes a finite-horizon task of an MDP, by making the step part of the state."""

import numpy as np

from rlbench.arrays import Floats
from rlbench.envs.model import Mdp
from rlbench.envs.tables import END, MAX_ENTRIES, MAX_STATES
from rlbench.errors import InputError


def with_horizon(mdp: Mdp, horizon: int, name: str) -> Mdp:
    """State `s@t` is s after t steps. Every episode terminates in `END`, by step `horizon`."""
    acts = mdp.action_counts > 0
    size, width, outcomes = int(acts.sum()), mdp.legal.shape[1], len(mdp.reward)
    most = min((MAX_STATES - 1) // size, MAX_ENTRIES // max((size + 1) * width, outcomes))
    if horizon > most:
        raise InputError(
            f"env.horizon={horizon} is too long for {name}, which allows at most {most:,}. Each "
            f"step adds {size:,} states and {outcomes:,} outcomes, and the limits are "
            f"{MAX_STATES:,} states and {MAX_ENTRIES:,} outcomes or action values."
        )
    names = [state for state, does_act in zip(mdp.states, acts, strict=True) if does_act]
    next_step = np.arange(1, horizon + 1)[:, None]
    terminated = mdp.terminated | (next_step == horizon)
    next_state = next_step * size + (acts.cumsum() - 1)[mdp.next_state]
    counts = np.diff(mdp.first_outcome).reshape(-1, width)[acts].ravel()
    return Mdp(
        states=(*(f"{state}@{t}" for t in range(horizon) for state in names), END),
        actions=mdp.actions,
        action_ids=np.vstack([np.tile(mdp.action_ids[acts], (horizon, 1)), np.full(width, -1)]),
        time_limit=horizon,
        policies={key: at_every_step(mdp, table, horizon) for key, table in mdp.policies.items()},
        start=np.pad(mdp.start[acts], (0, (horizon - 1) * size + 1)),
        first_outcome=np.pad(np.tile(counts, horizon), (1, width)).cumsum(),
        next_state=np.where(terminated, horizon * size, next_state).ravel(),
        probability=np.tile(mdp.probability, horizon),
        reward=np.tile(mdp.reward, horizon),
        reward_sd=np.tile(mdp.reward_sd, horizon),
        terminated=terminated.ravel(),
        unrolled=(mdp, horizon),
    )


def at_every_step(mdp: Mdp, table: Floats, horizon: int) -> Floats:
    """A table [s, a] of `mdp`, such as a policy, as one of its finite-horizon task."""
    return np.pad(np.tile(table[mdp.action_counts > 0], (horizon, 1)), ((0, 1), (0, 0)))
