"""Lists a write to V[s] under its state, as for a table, and a write to w[i] under its weight."""

from typing import Any

from rlbench.engine.block import Update
from rlbench.envs.model import Problem
from rlbench.families.linear.workspace import LinearWorkspace
from rlbench.families.tabular.plain_linear import PlainLinear
from rlbench.families.tabular.updates import noting, watched


def watch_linear(space: LinearWorkspace, problem: Problem, run: Any, updates: list[Update]) -> None:
    w, unit, is_control = space.w, space.coding.unit, space.w.ndim == 2

    def state(entry: Any) -> tuple[str, str | None]:
        s, a = entry if is_control else (entry, 0)
        if space.coding.coder:  # a continuous state has no name
            return "", problem.actions[a] if is_control else None
        return problem.states[s], problem.actions[problem.action_ids[s, a]] if is_control else None

    def weight(entry: int) -> tuple[str, str | None]:
        i, b = divmod(entry, w.size // len(w))
        return str(i + 1), problem.actions[b] if is_control else None

    note_weight = noting("w", weight, run, updates)
    table: Any = PlainLinear(space.table, noting("Q" if is_control else "V", state, run, updates))
    table.w = watched(w, lambda i, old, new, found: note_weight(i, old * unit, new * unit, found))
    space.table = table
