"""The mountain car (Sutton and Barto, Example 10.1)."""

import dataclasses
from typing import Any

from rlbench.envs.model import Stepped

TIME_LIMIT = 5000  # without exploration, the car can be caught in a cycle for ever


def mountain_car(bins: Any = None, low: Any = None, high: Any = None) -> Stepped:
    from rlbench.envs.classic_control import MountainCarEnv
    from rlbench.envs.from_gymnasium import gymnasium_problem  # which reads this module's config

    problem = gymnasium_problem(MountainCarEnv, bins, low, high)
    assert isinstance(problem, Stepped)
    return dataclasses.replace(problem, time_limit=TIME_LIMIT, is_users=False, rewards=(-1.0, -1.0))
