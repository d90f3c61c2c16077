"""The random walk (Sutton and Barto, Examples 6.2 and 7.1)."""

from string import ascii_uppercase
from typing import Annotated

import numpy as np

from rlbench.envs.model import Mdp
from rlbench.envs.options import Between, Reward
from rlbench.envs.tables import END, pack


def random_walk(
    size: Annotated[int, Between(1, 1_000_000)], left_reward: Reward, right_reward: Reward
) -> Mdp:
    """A row of states, left by either end. Moves are certain: the uniform policy makes the walk."""
    names = ascii_uppercase[:size] if size <= 26 else map(str, range(1, size + 1))
    state = np.arange(size)[:, None]
    reached = state + np.array([-1, 1])
    off_left, off_right = reached < 0, reached == size
    return pack(
        states=(*names, END),
        actions=("left", "right"),
        start=(size - 1) // 2,
        state=state,
        action=[0, 1],
        next_state=np.where(off_left, size, reached),
        reward=np.select([off_left, off_right], [left_reward, right_reward]),
        terminated=off_left | off_right,
    )
