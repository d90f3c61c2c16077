"""Reads a gridworld from a map drawn in text, or in a spreadsheet."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from scipy import ndimage

from rlbench.envs.files import SEPARATORS, at, existing_file, read_text
from rlbench.envs.grids import ENDS, STEP_REWARD, Cell, gridworld
from rlbench.envs.model import Mdp
from rlbench.envs.options import MAX_REWARD, Between, Reward, as_name, in_range
from rlbench.envs.tables import MAX_STATES
from rlbench.errors import InputError

_FIXED = ".#SC"  # letters whose meaning env.cells cannot change
_PADDING = f'{SEPARATORS} "\xa0'


def read_grid(
    source: Any,
    step_reward: Reward = STEP_REWARD,
    goal_reward: Reward = 0.0,
    slip: Annotated[float, Between(0, 0.5)] = 0.0,
    cells: Any = None,
) -> Mdp:
    path, own = existing_file(source), _own_letters(cells)
    letters = ENDS | {"G": Cell(goal_reward, True)} | own
    lines, rows = _rows(path, {*_FIXED, "F", *letters})
    if "F" not in own:
        rows = [row.replace("F", ".") for row in rows]

    marks = np.array([list(row) for row in rows])
    if unused := [letter for letter in own if not (marks == letter).any()]:
        raise InputError(f"env.cells names {unused[0]!r}, and {path} has no such cell.")
    is_goal = np.isin(marks, ["G"] if "G" in marks else list(own))
    starts, goals = np.argwhere(marks == "S"), np.argwhere(is_goal)
    if not len(starts) or not len(goals):
        raise InputError(f"{path}: the grid has no {'goal, G' if len(starts) else 'start, S'}.")
    if len(starts) > 1:
        cause = "this is a second start, S; a grid has one. For several, use env.start."
        raise at(path, lines[starts[1, 0]], cause)
    barriers = ["#", "C", *(letter for letter in letters if letters[letter].terminated)]
    region = ndimage.label(is_goal | ~np.isin(marks, barriers))[0]
    if region[marks == "S"][0] not in region[is_goal]:
        cause = f"the goal in column {goals[0, 1] + 1} cannot be reached from the start."
        raise at(path, lines[goals[0, 0]], cause)
    return gridworld(rows, step_reward=step_reward, letters=letters, slip=slip)


def _rows(path: Path, known: set[str]) -> tuple[Sequence[int], list[str]]:
    """The line of each row, and its letters."""
    text = read_text(path)
    if len(text) - sum(map(text.count, f"\n{_PADDING}")) > MAX_STATES:
        raise InputError(f"{path} has more than the limit of {MAX_STATES:,} cells.")
    numbered = enumerate(re.sub(r"^sep=.$", "", text, flags=re.M).split("\n"), start=1)
    filled = {line: row for line, row in numbered if row.strip().strip(_PADDING)}
    if not filled:
        raise InputError(f"{path} is empty.")
    lines, rows = list(filled), _cells(list(filled.values()))

    for line, row in zip(lines, rows, strict=True):
        if not known.issuperset(row):
            column, stray = next(each for each in enumerate(row, 1) if each[1] not in known)
            raise at(
                path,
                line,
                f"{stray[:60]!r} in column {column} is not a cell of a grid. Use . or F free, # "
                "wall, S start, G goal, H hole, C cliff, or name your own letters in env.cells.",
            )
        if len(row) != len(rows[0]):
            cause = f"this row has {len(row)} cells, and line {lines[0]} has {len(rows[0])}."
            raise at(path, line, f"the grid is ragged: {cause}")
    return lines, list(map("".join, rows))


def _cells(rows: list[str]) -> Sequence[Sequence[str]]:
    """Letters stand side by side, between spaces, or in a spreadsheet's cells."""
    if not any(re.search(f"[{SEPARATORS}]", row.strip()) for row in rows):
        rows = [row.strip().strip('"') for row in rows]
        is_spaced = all(re.fullmatch(r"\S( +\S)+", row) for row in rows)
        return [row.split() for row in rows] if is_spaced else rows
    split = [[cell.strip(_PADDING) for cell in re.split(f"[{SEPARATORS}]", row)] for row in rows]
    used = {column for row in split for column, cell in enumerate(row) if cell}
    first, last = min(used), max(used)  # only the margins may be empty
    return [row[first : last + 1] for row in split]


def _own_letters(cells: Any) -> dict[str, Cell]:
    usage = (
        "Write {P:-1} for a letter that pays -1 and ends the episode, or "
        "{M:{reward:-1,terminated:false}} for one that does not end it."
    )
    if not isinstance(cells, Mapping | None):
        raise InputError(f"env.cells cannot be {cells!r}. {usage}")
    letters = {}
    for key, given in (cells or {}).items():
        letter = as_name(key)
        if len(letter) != 1 or letter in _FIXED + _PADDING:
            raise InputError(
                f"env.cells: {letter!r} must be one character, and none of {' '.join(_FIXED)}"
            )
        cell = given if isinstance(given, Mapping) else {"reward": given, "terminated": True}
        if cell.keys() != set(Cell._fields) or not isinstance(cell["terminated"], bool):
            raise InputError(f"env.cells: {letter} cannot be {given!r}. {usage}")
        bounds = Between(-MAX_REWARD, MAX_REWARD)
        reward = in_range(f"cells: the reward of {letter}", cell["reward"], float, bounds)
        letters[letter] = Cell(reward, cell["terminated"])
    return letters
