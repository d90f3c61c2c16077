"""MDPs for tests: written out by hand, or random from a seed."""

import numpy as np
from hypothesis import strategies as st

from rlbench.envs.model import Mdp


def mdp_from(rows, start=None):
    """Build from rows of (state, action, next state, probability, reward, terminated).

    States and each state's actions are numbered as they first appear. `start` maps states to
    probabilities; by default episodes start in the first state.
    """
    outcomes = {}
    for state, action, *outcome in rows:
        outcomes.setdefault(state, {}).setdefault(action, []).append(outcome)
    for row in rows:
        outcomes.setdefault(row[2], {})
    number = {state: s for s, state in enumerate(outcomes)}
    actions = list(dict.fromkeys(row[1] for row in rows))
    action_ids = np.full((len(number), max(map(len, outcomes.values()))), -1)
    counts, flat = np.zeros_like(action_ids), []
    for s, by_action in enumerate(outcomes.values()):
        for a, (action, listed) in enumerate(by_action.items()):
            action_ids[s, a], counts[s, a] = actions.index(action), len(listed)
            flat += listed
    next_state, probability, reward, terminated = zip(*flat, strict=True)
    start = start or {rows[0][0]: 1}
    return Mdp(
        states=[str(state) for state in number],
        actions=[str(action) for action in actions],
        action_ids=action_ids,
        start=np.array([start.get(state, 0) for state in number], float),
        first_outcome=np.concatenate(([0], counts.cumsum())),
        next_state=np.array([number[state] for state in next_state]),
        probability=np.array(probability, float),
        reward=np.array(reward, float),
        reward_sd=np.zeros(len(flat)),
        terminated=np.array(terminated, bool),
    )


def random_mdp(seed, states=5, actions=3, outcomes=3, ending=0.2, rewards=None, always_ends=True):
    """`states` states with 1 to `actions` actions of 1 to `outcomes` outcomes each.

    An outcome terminates with chance `ending`, in a state "end" without actions or in an ordinary
    one. With `always_ends`, every action has such an outcome, so every policy terminates. Rewards
    are drawn from `rewards`, or else are Gaussian. Some states may be unreachable.
    """
    rng = np.random.default_rng(seed)
    rows = []
    for s in range(states):
        for a in range(rng.integers(1, actions + 1)):
            ends = rng.random(rng.integers(1, outcomes + 1)) < ending
            weights = rng.integers(1, 5, len(ends)).astype(float)
            if always_ends and not ends.any():
                ends, weights = np.append(ends, True), np.append(weights, 1)
            for end, probability in zip(ends, weights / weights.sum(), strict=True):
                to = "end" if end and rng.random() < 0.5 else f"s{rng.integers(states)}"
                reward = rng.normal() if rewards is None else rng.choice(rewards)
                rows.append((f"s{s}", f"a{a}", to, probability, reward, end))
    two_starts = states > 1 and rng.random() < 0.5
    return mdp_from(rows, {"s0": 0.75, "s1": 0.25} if two_starts else None)


def random_policy(mdp, seed):
    """A policy that gives every legal action some probability."""
    weights = np.random.default_rng(seed).uniform(0.2, 1, mdp.legal.shape) * mdp.legal
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 0.2)


def mdps(max_states=6, **options):
    """A Hypothesis strategy for `random_mdp`, which takes the `options`."""
    fixed = {key: st.just(value) for key, value in options.items()}
    return st.builds(random_mdp, st.integers(0, 2**32), st.integers(1, max_states), **fixed)
