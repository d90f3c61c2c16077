"""Reads features from a CSV with a `state` column, and one column for each feature."""

from typing import Any

import numpy as np

from rlbench.arrays import Floats, Ints
from rlbench.envs.entries import positions, repeats, without_steps
from rlbench.envs.model import Log, Problem
from rlbench.envs.sheet import Sheet
from rlbench.errors import InputError, suggest


def read_features(path: Any, problem: Problem, needed: Ints) -> Floats:
    """[state, feature] for the `needed` states. A log need not visit every state of the file."""
    sheet = Sheet(path, ("state",), is_wide=True)
    names, (named,) = sheet.names("state")
    width = len(sheet.wide_columns)
    is_repeat = repeats(named * width + np.arange(sheet.rows) % width)
    sheet.refuse(is_repeat, lambda row: f"state {names[named[row]]!r} already has a row.")
    values = sheet.numbers("value").reshape(-1, width)

    wanted = [problem.states[s] for s in needed.tolist()]
    if unrolled := without_steps(problem, names):  # they then hold at every step
        problem, wanted = unrolled[0], [name.rpartition("@")[0] for name in wanted]
    unknown = positions(names, problem.states) < 0
    if not isinstance(problem, Log) or unknown.all():
        sheet.refuse(
            unknown[named],
            lambda row: (
                f"there is no state {names[named[row]]!r}. "
                + suggest(names[named[row]], problem.states)
            ),
        )
    rows = positions(wanted, names)
    if missing := int(np.count_nonzero(rows < 0)):
        others = f", nor for {missing - 1:,} more" * (missing > 1)
        raise InputError(f"{sheet.path} has no row for state {wanted[rows.argmin()]!r}{others}.")
    return values[rows]
