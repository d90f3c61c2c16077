"""Gridworlds. A move into a wall or off the edge stays where it is."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rlbench.envs.model import Grid, Mdp
from rlbench.envs.tables import pack

MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
DIAGONALS = {"up_right": (-1, 1), "down_right": (1, 1), "down_left": (1, -1), "up_left": (-1, -1)}
CLIFF = ("." * 12,) * 3 + ("S" + "C" * 10 + "G",)
DYNA_MAZE = (".......#G", "..#....#.", "S.#....#.", "..#......", ".....#...", ".........")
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


def windy_gridworld(king_moves: bool, stochastic: bool = False) -> Mdp:
    """Sutton and Barto, Example 6.5 and Exercises 6.9 and 6.10."""
    return gridworld(
        ["." * 10] * 3 + ["S......G.."] + ["." * 10] * 3,
        moves=MOVES | DIAGONALS if king_moves else MOVES,
        wind=(0, 0, 0, 1, 1, 1, 2, 2, 1, 0),
        has_gusts=stochastic,
    )


def jumping_gridworld() -> Mdp:
    """Sutton and Barto, Example 3.5. It never ends."""
    rows = (".A.B.", ".....", "...b.", ".....", ".a...")
    jumps = {"A": ("a", 10.0), "B": ("b", 5.0)}
    return gridworld(rows, step_reward=0.0, bump_reward=-1.0, jumps=jumps)


def small_gridworld() -> Mdp:
    """Sutton and Barto, Example 4.1."""
    return gridworld(("G...", "....", "....", "...G"))


def dyna_maze() -> Mdp:
    """Sutton and Barto, Example 8.1."""
    return gridworld(DYNA_MAZE, step_reward=0.0, letters={"G": Cell(1.0, True)})


def gridworld(
    rows: Sequence[str],
    moves: Mapping[str, tuple[int, int]] = MOVES,
    wind: tuple[int, ...] = (),
    step_reward: float = STEP_REWARD,
    letters: Mapping[str, Cell] = ENDS,
    slip: float = 0.0,
    has_gusts: bool = False,
    bump_reward: float = 0.0,
    jumps: Mapping[str, tuple[str, float]] | None = None,
) -> Mdp:
    """The MDP of a map. Walls and cliffs are not states, as nobody stands there.

    Without an S, episodes start anywhere. A fall returns to S, and the episode goes on. The wind is
    that of the column being left, and gusts change it by one either way where it blows. `slip` is
    the chance of moving at a right angle, for each side. `bump_reward` is added to a move that goes
    nowhere. `jumps` gives a letter the letter that all its moves lead to, and their reward.
    """
    marks = np.array([list(row) for row in rows])
    height, width = marks.shape
    is_state = (marks != "#") & (marks != "C")
    number = np.cumsum(is_state).reshape(marks.shape) - 1
    pays, ends = np.full(is_state.sum(), step_reward), np.zeros(is_state.sum(), dtype=np.bool_)
    for letter, cell in letters.items():
        states = number[marks == letter]
        pays[states], ends[states] = step_reward + cell.reward, cell.terminated
    starts = (marks == "S")[is_state] if "S" in marks else ~ends

    # The arrays below are by state, action, slip and gust.
    row, column = (axis[~ends, None, None, None] for axis in np.nonzero(is_state))
    turns = [((d, r), (-r, d), (r, -d)) if slip else ((d, r),) for d, r in moves.values()]
    down, right = np.moveaxis(np.array(turns), -1, 0)[..., None]
    chance = np.array([1 - 2 * slip, slip, slip] if slip else [1.0])[:, None]
    lift = np.array(wind)[column] if wind else np.zeros(1, dtype=np.int64)
    if has_gusts:
        lift, chance = lift + np.array([-1, 0, 1]), chance * np.where(lift, 1 / 3, [0, 1, 0])
    target = np.clip(row + down - lift, 0, height - 1), np.clip(column + right, 0, width - 1)
    here, hit = number[row, column], marks[target]
    next_state = np.select([hit == "#", hit == "C"], [here, starts.argmax()], number[target])
    reward = pays[next_state] + bump_reward * (next_state == here)
    reward[hit == "C"] = FALL_REWARD
    for letter, (landing, prize) in (jumps or {}).items():
        leaves = marks[row, column].ravel() == letter
        next_state[leaves], reward[leaves] = number[marks == landing][0], prize

    cells = {f"r{r}c{c}": (r, c) for r, c in np.argwhere(is_state).tolist()}
    return pack(
        states=tuple(cells),
        actions=tuple(moves),
        start=starts / starts.sum(),
        state=here,
        action=np.arange(len(moves))[:, None, None],
        next_state=next_state,
        probability=chance,
        reward=reward,
        terminated=ends[next_state],
        grid=Grid(rows=tuple(rows), cells=cells, moves=dict(moves), wind=wind),
    )
