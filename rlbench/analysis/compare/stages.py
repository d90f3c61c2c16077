"""The two sweeps of a comparison: every setting on the tuning seeds, the winners on fresh ones.

`out` holds the winners' sweep and the comparison's files, and `out/tuning` the tuning sweep.
"""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from rlbench.analysis.compare.keys import Rules
from rlbench.analysis.compare.results import Findings, Stage, findings_of, tune
from rlbench.analysis.compare.tasks import Task, make_tasks
from rlbench.arrays import Ints
from rlbench.configure.plan import Plan
from rlbench.configure.setting import Setting
from rlbench.engine.keys import MAX_RUNS
from rlbench.errors import InputError
from rlbench.run.limits import refuse_oversized
from rlbench.run.sweep import run_sweep
from rlbench.store.folder import open_folder
from rlbench.store.tables import ALWAYS, Tables

FIRST_TUNING_SEED = 1_000_000_000
TUNING_FOLDER = "tuning"

Write = Callable[[Findings, Path], None]


def run_comparison(plan: Plan, rules: Rules, write: Write, files: Sequence[str]) -> Findings:
    """If the plan has `out`, `write` gets a folder in which to put `files`, and any figures."""
    tasks = make_tasks(plan, rules.by, rules.score, rules.better)
    out = plan.out
    # The history is by far the largest table, and a comparison has no need of it.
    options = plan.options | {"raw": plan.options["raw"] and "raw" in plan.request.values}
    options |= {"plot": True}  # `write` sees to this
    # A legend names curves by the first columns that tell them apart: not by the tuned ones.
    tuned = {key for task in tasks for contender in task.contenders for key in contender.tuned}
    columns = sorted(plan.columns, key=tuned.__contains__)
    scoring = dataclasses.replace(plan, options=options, columns=columns)
    tuning = _tuning_plan(plan, tasks, rules.tuning_seeds, out)
    stand_ins = _distinct([c.grid[0] for task in tasks for c in task.contenders])
    layouts = [setting.runner().layout for setting in stand_ins]
    refuse_oversized(dataclasses.replace(scoring, settings=stand_ins), layouts, out)

    _protect(out, plan, files)
    searched = Stage(tuning.settings, run_sweep(tuning)) if tuning.settings else None
    picks = [[tune(task, contender, searched) for contender in task.contenders] for task in tasks]
    winners = _distinct([pick.winner for row in picks for pick in row])
    _protect(out, plan, files)  # tuning may have taken hours

    def judge(tables: Tables) -> Findings:
        return findings_of(tasks, picks, searched, Stage(winners, tables))

    written = []

    def store(tables: Tables, staging: Path) -> None:
        tables.manifest["comparison"] = dataclasses.asdict(rules)
        written.append(judge(tables))
        write(written[0], staging)

    tables = run_sweep(dataclasses.replace(scoring, settings=winners), None, store, files, True)
    return dataclasses.replace(written[0], winners=tables) if written else judge(tables)


def _distinct(settings: list[Setting]) -> list[Setting]:
    return list({setting.name: setting for setting in settings}.values())


def _tuning_plan(plan: Plan, tasks: list[Task], count: int | None, out: Path | None) -> Plan:
    grids = [c.grid for task in tasks for c in task.contenders if c.tuned]
    if (runs := sum(len(grid) * (count or len(grid[0].seeds)) for grid in grids)) > MAX_RUNS:
        raise InputError(f"Tuning would take {runs:,} runs; the limit is {MAX_RUNS:,}.")
    settings = []
    for grid in grids:
        seeds = _seeds_other_than(grid[0].seeds, count or len(grid[0].seeds))
        settings += [dataclasses.replace(setting, seeds=seeds) for setting in grid]
    options = {"raw": False, "log_updates": False, "out": out and str(out / TUNING_FOLDER)}
    return dataclasses.replace(plan, settings=_distinct(settings), options=plan.options | options)


def _seeds_other_than(taken: Ints, count: int) -> Ints:
    candidates = FIRST_TUNING_SEED + np.arange(count + len(taken))
    return np.setdiff1d(candidates, taken, assume_unique=True)[:count]


def _protect(out: Path | None, plan: Plan, files: Sequence[str]) -> None:
    """A wider grid may unseat a comparison's earlier winners. No other run may be dropped."""
    if out is None:
        return
    with open_folder(out, [*files, *(f"{table}.csv" for table in ALWAYS)]) as folder:
        if not plan.options["overwrite"]:
            is_comparison = folder.stored is None or "comparison" in folder.stored
            folder.refuse_dropping({s.name: s.seeds for s in plan.settings if is_comparison})
