"""Refuses, before any work, a sweep whose output could not be held, and warns of a slow one."""

import math
import os
import shutil
from contextlib import suppress
from pathlib import Path

from rlbench.configure.plan import Plan
from rlbench.engine.block import Layout
from rlbench.errors import InputError
from rlbench.store.manifest import PRIVATE

MAX_EPISODES = 10**12
MAX_TABLE_ROWS = 50_000_000
MAX_HISTORY_IN_MEMORY = 100_000_000  # rows
MAX_RUN_VALUES = 1_000_000  # rows; a larger sweep keeps only the means

_NUMBER_BYTES = 20  # as text
_STORED_BYTES = 8


def keeps_run_values(plan: Plan, layouts: list[Layout]) -> bool:
    return plan.options["raw"] and 0 < _run_values(plan, layouts) <= MAX_RUN_VALUES


def _run_values(plan: Plan, layouts: list[Layout]) -> int:
    pairs = zip(plan.settings, layouts, strict=True)
    return sum(len(s.seeds) * len(layout.entries.exact) for s, layout in pairs if layout.entries)


def refuse_oversized(plan: Plan, layouts: list[Layout], out: Path | None) -> None:
    episodes = table_rows = history_rows = size = 0
    label = sum(len(str(plan.settings[0].description.get(key, ""))) + 3 for key in plan.columns)
    for setting, layout in zip(plan.settings, layouts, strict=True):
        runs, points, metrics = len(setting.seeds), len(layout.points), len(layout.metrics)
        episodes += runs * int(layout.points[-1])
        rows = points * metrics + (len(layout.entries.exact) if layout.entries else 0)
        table_rows += rows
        size += rows * (label + 7 * _NUMBER_BYTES + 8 * _STORED_BYTES)
        size += runs * (label + len(layout.scores) * (_NUMBER_BYTES + _STORED_BYTES))
        if plan.options["raw"]:
            history_rows += runs * points
            size += runs * points * (label + 10 + metrics * (_NUMBER_BYTES + _STORED_BYTES))
    if keeps_run_values(plan, layouts):
        size += _run_values(plan, layouts) * (label + 3 * _NUMBER_BYTES + _STORED_BYTES)

    if episodes > MAX_EPISODES:
        raise InputError(
            f"This sweep has {episodes:,} {layouts[0].axis}s; the limit is {MAX_EPISODES:,}."
        )
    if table_rows > MAX_TABLE_ROWS:
        raise InputError(
            f"The curves and values would have {table_rows:,} rows; the limit is "
            f"{MAX_TABLE_ROWS:,}. Raise record_every, or sweep fewer settings."
        )
    advice = "Add raw=false to skip the history, or raise record_every."
    if out is None and history_rows > MAX_HISTORY_IN_MEMORY:
        raise InputError(
            f"The history would have {history_rows:,} rows; without out= the limit is "
            f"{MAX_HISTORY_IN_MEMORY:,}. {advice}"
        )
    if out is not None and size > (free := _room(out)):
        raise InputError(
            f"This sweep needs about {size / 1e6:,.1f} MB, and the disk of {out} has "
            f"{free / 1e6:,.1f} MB free. {advice if history_rows else 'Choose another out=.'}"
        )


def _room(out: Path) -> float:
    """The free bytes, and those that an earlier attempt's runs and half-written files hold."""
    # os.path, because pathlib raises where a folder may not be entered.
    path = Path(os.path.realpath(out))
    existing = next(folder for folder in (path, *path.parents) if os.path.exists(folder))  # noqa: PTH110
    held = 0
    with suppress(OSError):
        private = path / PRIVATE
        files = [*private.glob("journal.*"), *private.glob("staging/*")]
        held = sum(file.stat().st_size for file in files)
    disk = shutil.disk_usage(existing)
    return disk.free + held if disk.total else math.inf  # some file systems report no size
