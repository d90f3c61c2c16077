"""Gridworlds. A move into a wall or off the edge stays where it is."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rlbench.envs.model import Grid, Mdp
from rlbench.envs.tables import pack

MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
DIAGONALS = {"up_right": (-1, 1), "down_right": (1, 1), "down_left": (1, -1), "up_left": (-1, -1)}
CLIFF = ("." * 12,) * 3 + ("S" + "C" * 10 + "G",)
STEP_REWARD = -1.0
FALL_REWARD = -100.0


class Cell(NamedTuple):
    """What a move that ends on a letter brings, besides the step's reward."""

    reward: float
    terminated: bool


ENDS = {"G": Cell(0.0, True), "H": Cell(0.0, True)}


def cliff_walking() -> Mdp:
    """Sutton and Barto, Example 6.6."""
    return gridworld(CLIFF)


def windy_gridworld(king_moves: bool) -> Mdp:
    """Sutton and Barto, Example 6.5 and Exercise 6.9."""
    return gridworld(
        ["." * 10] * 3 + ["S......G.."] + ["." * 10] * 3,
        moves=MOVES | DIAGONALS if king_moves else MOVES,
        wind=(0, 0, 0, 1, 1, 1, 2, 2, 1, 0),
    )


def gridworld(
    rows: Sequence[str],
    moves: Mapping[str, tuple[int, int]] = MOVES,
    wind: tuple[int, ...] = (),
    step_reward: float = STEP_REWARD,
    letters: Mapping[str, Cell] = ENDS,
    slip: float = 0.0,
) -> Mdp:
    """The MDP of a map with one start. Walls and cliffs are not states, as nobody stands there.

    A fall returns to the start, and the episode goes on. The wind is that of the column being left.
    `slip` is the chance of moving at a right angle, for each side.
    """
    marks = np.array([list(row) for row in rows])
    height, width = marks.shape
    is_state = (marks != "#") & (marks != "C")
    number = np.cumsum(is_state).reshape(marks.shape) - 1
    start = int(number[marks == "S"][0])
    pays, ends = np.full(is_state.sum(), step_reward), np.zeros(is_state.sum(), dtype=np.bool_)
    for letter, cell in letters.items():
        states = number[marks == letter]
        pays[states], ends[states] = step_reward + cell.reward, cell.terminated

    # The arrays below are by state, action and outcome.
    row, column = (axis[~ends, None, None] for axis in np.nonzero(is_state))
    turns = [((d, r), (-r, d), (r, -d)) if slip else ((d, r),) for d, r in moves.values()]
    down, right = np.moveaxis(np.array(turns), -1, 0)
    lift = np.array(wind)[column] if wind else 0
    target = np.clip(row + down - lift, 0, height - 1), np.clip(column + right, 0, width - 1)
    here, hit = number[row, column], marks[target]
    next_state = np.select([hit == "#", hit == "C"], [here, start], number[target])

    cells = {f"r{r}c{c}": (r, c) for r, c in np.argwhere(is_state).tolist()}
    return pack(
        states=tuple(cells),
        actions=tuple(moves),
        start=start,
        state=here,
        action=np.arange(len(moves))[:, None],
        next_state=next_state,
        probability=[1 - 2 * slip, slip, slip] if slip else 1.0,
        reward=np.where(hit == "C", FALL_REWARD, pays[next_state]),
        terminated=ends[next_state],
        grid=Grid(rows=tuple(rows), cells=cells, moves=dict(moves), wind=wind),
    )
