"""Reads a gridworld from a map drawn in text."""

import re
from typing import Any

import numpy as np
from scipy import ndimage

from rlbench.envs.files import at, existing_file, read_text
from rlbench.envs.grids import gridworld
from rlbench.envs.model import Mdp
from rlbench.envs.tables import MAX_STATES
from rlbench.errors import InputError


def read_grid(source: Any) -> Mdp:
    path = existing_file(source)
    text = read_text(path)
    if sum(map(text.count, ".#SGC")) > MAX_STATES:
        raise InputError(f"{path} has more than the limit of {MAX_STATES:,} cells.")
    stripped = enumerate(map(str.strip, text.split("\n")), start=1)
    lines, rows = zip(*((line, row) for line, row in stripped if row), strict=True)

    for line, row in zip(lines, rows, strict=True):
        if stray := re.search("[^.#SGC]", row):
            cause = f"{stray[0]!r} in column {stray.start() + 1} is not a cell of a grid."
            raise at(path, line, f"{cause} Use . free, # wall, S start, G goal, C cliff.")
        if len(row) != len(rows[0]):
            cause = f"this row has {len(row)} cells, and line {lines[0]} has {len(rows[0])}."
            raise at(path, line, f"the grid is ragged: {cause}")

    marks = np.array([list(row) for row in rows])
    starts, goals = np.argwhere(marks == "S"), np.argwhere(marks == "G")
    if not len(starts) or not len(goals):
        raise InputError(f"{path}: the grid has no {'goal, G' if len(starts) else 'start, S'}.")
    if len(starts) > 1:
        raise at(path, lines[starts[1, 0]], "this is a second start, S; a grid has one.")
    region = ndimage.label((marks != "#") & (marks != "C"))[0]
    if region[marks == "S"][0] not in region[marks == "G"]:
        cause = f"the goal in column {goals[0, 1] + 1} cannot be reached from the start."
        raise at(path, lines[goals[0, 0]], cause)
    return gridworld(rows)
