"""Mazes whose wall has a gap at either end, each open or closed as a run goes on."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from rlbench.envs.grids import Cell, gridworld
from rlbench.envs.model import Mdp
from rlbench.envs.options import Between
from rlbench.envs.varying import Varying, varying

MAZE = ("........G", ".........", ".........", ".#######.", ".........", "...S.....")
LEFT_GAP, RIGHT_GAP = "r3c0", "r3c8"

Step = Annotated[int, Between(0, 10**9)]


def blocking_maze(change_at: Step) -> Varying:
    """Sutton and Barto, Example 8.2. The short way closes, and a long one opens."""
    return varying(_maze(closed=LEFT_GAP), _maze(closed=RIGHT_GAP), changes=(change_at,))


def shortcut_maze(change_at: Step) -> Varying:
    """Sutton and Barto, Example 8.3. A short way opens beside the long one."""
    return varying(_maze(closed=RIGHT_GAP), _maze(), changes=(change_at,))


def _maze(closed: str | None = None) -> Mdp:
    """A closed gap cannot be entered, but whoever stands there as it closes can leave."""
    maze = gridworld(MAZE, step_reward=0.0, letters={"G": Cell(1.0, True)})
    if closed is None:
        return maze
    state = np.nonzero(maze.legal)[0]  # by outcome, as each pair has one
    is_barred = maze.next_state == maze.states.index(closed)
    return replace(maze, next_state=np.where(is_barred, state, maze.next_state))
