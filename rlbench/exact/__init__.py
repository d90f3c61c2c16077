"""Exact truth by dynamic programming. Policies and action values are [s, a] arrays."""

from rlbench.exact.average import best_gain, best_gain_policy, policy_gain
from rlbench.exact.evaluation import action_values, policy_values, reachable
from rlbench.exact.greedy import GreedyJudge, greedy_policy
from rlbench.exact.optimal import best_soft_q, optimal_q
from rlbench.exact.returns import best_return, start_return

__all__ = [
    "GreedyJudge",
    "action_values",
    "best_gain",
    "best_gain_policy",
    "best_return",
    "best_soft_q",
    "greedy_policy",
    "optimal_q",
    "policy_gain",
    "policy_values",
    "reachable",
    "start_return",
]
