"""Where the episodes of an MDP start."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from rlbench.envs.model import Mdp
from rlbench.envs.options import Between, as_name, in_range
from rlbench.envs.tables import SUM_TOLERANCE
from rlbench.errors import InputError, suggest


def starting_at[AnyMdp: Mdp](mdp: AnyMdp, start: Any, name: str) -> AnyMdp:
    """`start` is a state, a list of equally likely ones, or a mapping to their probabilities."""
    if not isinstance(start, Mapping | list | tuple):
        start = [start]
    pairs = start.items() if isinstance(start, Mapping) else [(s, 1 / len(start)) for s in start]
    number = {state: index for index, state in enumerate(mdp.states)}
    chances = np.zeros(len(mdp.states))
    for given, value in pairs:
        if (state := as_name(given)) not in number:
            several = " For several, write 'env.start={A:0.5,B:0.5}'." * (":" in state)
            hint = suggest(state, mdp.states)
            raise InputError(f"env.start: {name} has no state {state!r}. {hint}{several}")
        chance = in_range(f"start: the probability of {state!r}", value, float, Between(0, 1))
        if chance and not mdp.action_counts[number[state]]:
            raise InputError(f"env.start: {state!r} has no actions, so no episode can start there.")
        chances[number[state]] += chance
    if abs(chances.sum() - 1) > SUM_TOLERANCE:
        raise InputError(f"env.start: the probabilities sum to {chances.sum():.6g}, not 1.")
    return dataclasses.replace(mdp, start=chances / chances.sum(), make=None)
