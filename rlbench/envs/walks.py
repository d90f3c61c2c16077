"""The random walk (Sutton and Barto, Examples 6.2, 7.1 and 9.1)."""

from string import ascii_uppercase
from typing import Annotated

import numpy as np

from rlbench.envs.model import Mdp
from rlbench.envs.options import Between, Reward
from rlbench.envs.tables import END, MAX_ENTRIES, pack
from rlbench.errors import InputError


def random_walk(
    size: Annotated[int, Between(1, 1_000_000)],
    left_reward: Reward,
    right_reward: Reward,
    jump: Annotated[int, Between(1, 1_000_000)] = 1,
) -> Mdp:
    """A row of states, left by either end. The uniform policy makes the walk.

    A move goes from 1 to `jump` states in its direction, all equally likely.
    """
    if 2 * size * jump > MAX_ENTRIES:
        raise InputError(f"env.size times env.jump may be at most {MAX_ENTRIES // 2:,}.")
    names = ascii_uppercase[:size] if size <= 26 else map(str, range(1, size + 1))
    state, length = np.arange(size)[:, None, None], np.arange(1, jump + 1)
    reached = state + np.array([[-1], [1]]) * length
    off_left, off_right = reached == -1, reached == size
    # The shortest jump that leaves the row stands for the longer ones too.
    ways = np.where(off_left | off_right, jump + 1 - length, (reached >= 0) & (reached < size))
    return pack(
        states=(*names, END),
        actions=("left", "right"),
        start=(size - 1) // 2,
        state=state,
        action=[[0], [1]],
        next_state=np.where(off_left, size, reached),
        probability=ways / jump,
        reward=np.select([off_left, off_right], [left_reward, right_reward]),
        terminated=off_left | off_right,
    )
