"""A stepped environment's `info["action_mask"]`, as a tabular method sees it."""

from typing import Any

import numpy as np

from rlbench.arrays import Bools, Floats
from rlbench.envs.model import Stepped


def legal_actions(mask: Any, actions: int) -> Bools:
    legal: Bools = np.asarray(mask, bool)
    if legal.shape != (actions,):
        raise ValueError(f"action_mask must have {actions} entries. env.mask=false ignores it")
    return legal


NOTHING_LEGAL = "action_mask allows no action, but the episode goes on. env.mask=false ignores it"


class Masks:
    """Each state's actions, as the mask last gave them in this run.

    The action values of `tables` are -inf for an action that a state has never allowed. `policies`
    are copies of those given, which share their probability among the legal actions.
    """

    def __init__(self, problem: Stepped, policies: dict[str, Floats | None]) -> None:
        self.legal, self.counts = problem.legal.copy(), problem.action_counts.copy()
        self.policies = {key: p if p is None else p.copy() for key, p in policies.items()}
        self.tables: list[Floats] = []
        self._given = policies
        self.hidden: dict[int, Floats] = {}  # by state: its first values, NaN once put back

    def forget(self) -> None:
        for s in self.hidden:
            self._allow(s, np.ones(self.legal.shape[1], bool))
        self.hidden.clear()

    def see(self, s: int, mask: Any) -> None:
        width = self.legal.shape[1]
        legal = np.ones(width, bool) if mask is None else legal_actions(mask, width)
        is_new = s not in self.hidden
        if not is_new and legal.tobytes() == self.legal[s].tobytes():
            return
        if not legal.any():
            raise ValueError(NOTHING_LEGAL)
        if not is_new and self._given.get("behavior") is not None:
            raise ValueError("importance sampling needs one action_mask for each state")
        hidden = self.hidden.setdefault(s, np.full((len(self.tables), width), np.nan))
        for table, first in zip(self.tables, hidden, strict=True):
            if is_new:
                first[~legal], table[s, ~legal] = table[s, ~legal], -np.inf
            back = legal & ~np.isnan(first)
            table[s, back], first[back] = first[back], np.nan
        self._allow(s, legal)

    def _allow(self, s: int, legal: Bools) -> None:
        self.legal[s], self.counts[s] = legal, legal.nonzero()[0][-1] + 1
        for given, policy in zip(self._given.values(), self.policies.values(), strict=True):
            if given is not None and policy is not None:
                kept = given[s] * legal
                policy[s] = given[s] if legal.all() else kept / (kept.sum() or 1)
