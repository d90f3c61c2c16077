"""Policies, as the probability of each action in each state."""

import numpy as np

from rlbench.arrays import Floats
from rlbench.envs.model import Problem


def uniform(problem: Problem) -> Floats:
    """Every legal action equally often. A state without actions has a row of zeros."""
    return problem.legal / np.maximum(problem.action_counts, 1)[:, None]
