"""Where the states of a finite problem lie, which tiles and bases need to know."""

import re

import numpy as np

from rlbench.arrays import Floats
from rlbench.envs.model import Problem

_NUMBER = re.compile(r"(?:(?<![0-9A-Za-z])-)?[0-9]+(?:\.[0-9]+)?")


def coordinates(problem: Problem, states: list[int]) -> Floats:
    """[state, axis]: a grid's row and column, or else the numbers in each name.

    Names that differ in more than their numbers, as A and B do, are counted along a further axis.
    """
    names = [problem.states[s] for s in states]
    if problem.grid and all(name in problem.grid.cells for name in names):
        return np.array([problem.grid.cells[name] for name in names], float)
    numbers = [list(map(float, _NUMBER.findall(name))) for name in names]
    if len(set(map(len, numbers))) > 1:
        return np.arange(1.0, len(names) + 1)[:, None]
    rests = [_NUMBER.sub("", name) for name in names]
    kinds = {rest: kind for kind, rest in enumerate(dict.fromkeys(rests), start=1)}
    points = np.array(numbers, float)
    if len(kinds) > 1 or not points.size:
        points = np.column_stack([points, [kinds[rest] for rest in rests]])
    return points
