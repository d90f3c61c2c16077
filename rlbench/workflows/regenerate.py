"""Brings a results folder up to date. Other processes draw, and compile, while experiments run."""

import logging
import os
import shlex
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import joblib
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from rlbench.analysis.experiment import Experiment, experiment_names, find_experiment
from rlbench.configure.plan import Plan
from rlbench.configure.request import Grid
from rlbench.engine.keys import OPTION_KEYS, checked, spelled
from rlbench.errors import InputError, RunError
from rlbench.families import KEYS
from rlbench.report.style import styled
from rlbench.run.interrupts import deaf_children, follow_parent
from rlbench.run.sweep import variant_of
from rlbench.workflows.drawing import draw, drawing_inputs, drawn_files
from rlbench.workflows.page import refuse_foreign_page, write_page
from rlbench.workflows.results_folder import ResultsFolder, open_results, refuse_foreign
from rlbench.workflows.tables import has_users_code, run_tables, table_files, table_inputs

log = logging.getLogger(__name__)

MOST_DRAWERS = 4
_SET_BY_REPORT = ("experiment", "overwrite", "plot")


@dataclass(eq=False)
class Entry:
    """One experiment of a report, and what was done about it."""

    experiment: Experiment
    plan: Plan
    folder: Path
    run_seconds: float | None = None
    draw_seconds: float | None = None
    note: str = ""  # why it is missing or out of date
    error: InputError | RunError | None = None
    inputs: str = field(default="", repr=False)


@dataclass(frozen=True)
class Report:
    page: Path
    entries: list[Entry]


def regenerate(
    names: Iterable[str],
    overrides: Grid,
    config_dirs: tuple[str, ...] = (),
    force: bool = False,
    redraw: bool = False,
) -> Report:
    """`force` reruns everything, and `redraw` nothing."""
    names, overrides = list(dict.fromkeys(names)), dict(overrides)
    out = checked("out", overrides.pop("out", [None])[0], KEYS)
    _refuse_overrides(overrides, out, force, redraw)
    path = Path(out or "results").expanduser()
    entries = [
        _entry(find_experiment(name, config_dirs), overrides, path)
        for name in names or experiment_names(config_dirs)
    ]
    if len({entry.folder for entry in entries}) < len(entries):
        raise InputError("Two of these experiments have the same name, and would share a folder.")
    refuse_foreign_page(path)

    with open_results(path) as results:
        doubted = [
            e for e in entries if has_users_code(e.plan) or not _has_fresh_tables(e, results)
        ]
        stale = [] if redraw else entries if force else doubted
        stale = [entry for entry in stale if _can_run(entry, is_required=bool(names) or force)]
        if redraw:
            _note_stale(entries, results, is_required=bool(names))
        with _drawers(entries) as drawers:
            ours = [e for e in stale if e.experiment.is_built_in and not has_users_code(e.plan)]
            if drawers and len(ours) > 1:
                with deaf_children():
                    drawers.submit(_compile, [replace(e.experiment) for e in ours[1:]], overrides)
            drawings = []
            for entry in sorted(entries, key=lambda entry: entry in stale):
                with _noting_errors(entry):
                    if entry in stale:
                        _run(entry, results, force)
                    drawings.append(_draw(entry, results, drawers, force or redraw))
            for finish in drawings:
                finish()
        return Report(write_page(results), entries)


def _refuse_overrides(overrides: Grid, out: str | None, force: bool, redraw: bool) -> None:
    if force and redraw:
        raise InputError("--force reruns everything and --redraw nothing. Choose one.")
    for key in overrides:
        if key in _SET_BY_REPORT:
            raise InputError(f"report takes no {key}=. Name experiments as words; see --help.")
        if key not in OPTION_KEYS and redraw:
            raise InputError(f"--redraw runs nothing, so {key}= would have no effect.")
        if key not in OPTION_KEYS and not out:
            raise InputError(
                f"{key}= would replace results/ with other numbers. Add out=FOLDER for them."
            )


def _entry(experiment: Experiment, overrides: Grid, path: Path) -> Entry:
    words = [experiment.reference]
    words += [
        f"{key}={','.join(map(spelled, values))}"
        for key, values in overrides.items()
        if key not in OPTION_KEYS
    ]
    words += ["out=FOLDER"] * (len(words) > 1)
    if not experiment.is_built_in:
        words += [word for folder in experiment.config_dirs for word in ("--config-dir", folder)]
    try:
        plan = experiment.plan(overrides, f"python -m rlbench report {shlex.join(words)}")
    except InputError as error:
        raise InputError(f"{experiment.name}: {error}") from None
    with styled(plan.options["style"]):  # an unknown style is refused before any work
        refuse_foreign(path / experiment.name)
    return Entry(experiment, plan, path / experiment.name, inputs=table_inputs(experiment, plan))


def _has_fresh_tables(entry: Entry, results: ResultsFolder) -> bool:
    return results.is_fresh(f"{entry.folder.name}/tables", entry.inputs, table_files(entry.folder))


def _can_run(entry: Entry, is_required: bool) -> bool:
    """Without an optional package, a report of everything still shows what is stored."""
    settings = entry.plan.settings
    try:
        for setting in (setting for setting in settings if setting.method.family.packages):
            setting.runner()
    except InputError as error:
        if is_required:
            raise InputError(f"{error} --redraw uses stored tables instead.") from None
        outcome = "Drawn from tables that may be stale" if table_files(entry.folder) else "Left out"
        entry.note = f"{outcome}: {error}"
    return not entry.note


def _note_stale(entries: list[Entry], results: ResultsFolder, is_required: bool) -> None:
    missing = [entry for entry in entries if not table_files(entry.folder)]
    if missing and (is_required or len(missing) == len(entries)):
        raise InputError(f"{missing[0].folder} holds no tables to draw. Leave out --redraw.")
    for entry in entries:
        if entry in missing:
            entry.note = "Left out: it has no stored tables."
        elif not _has_fresh_tables(entry, results):
            entry.note = "Drawn from tables that may be stale."


@contextmanager
def _noting_errors(entry: Entry) -> Iterator[None]:
    """One experiment's failure does not cost the others."""
    try:
        yield
    except (InputError, RunError) as error:
        entry.error = error


@contextmanager
def _drawers(entries: list[Entry]) -> Iterator[Executor | None]:
    cores = joblib.effective_n_jobs(entries[0].plan.options["n_jobs"])
    if cores == 1 or len(entries) <= 2:
        yield None
        return
    pool = ProcessPoolExecutor(
        min(cores, MOST_DRAWERS), initializer=follow_parent, initargs=(os.getpid(),)
    )
    try:
        yield pool
    except BrokenProcessPool:
        raise RunError("A process that draws was killed, perhaps for lack of memory.") from None
    finally:
        pool.shutdown(kill_workers=True)


def _compile(experiments: list[Experiment], overrides: Grid) -> None:
    """Fills the cache, as a process compiles on one core only. Errors are left to the runs.

    It starts from the last, so as not to compile what the report is compiling just then.
    """
    logging.disable()
    try:
        for experiment in reversed(experiments):
            for setting in {variant_of(s): s for s in experiment.plan(overrides).settings}.values():
                setting.runner().warm_up()
    finally:
        logging.disable(logging.NOTSET)


def _run(entry: Entry, results: ResultsFolder, afresh: bool) -> None:
    log.info("Running %s.", entry.experiment.name)
    began = time.perf_counter()
    run_tables(entry.experiment, entry.plan, results, afresh)
    results.stamp(f"{entry.folder.name}/tables", entry.inputs, table_files(entry.folder))
    entry.run_seconds = time.perf_counter() - began


def _draw(
    entry: Entry, results: ResultsFolder, drawers: Executor | None, always: bool
) -> Callable[[], None]:
    """Starts drawing, if that is needed. Gives the function that finishes it."""
    folder, key = entry.folder, f"{entry.folder.name}/figures"
    style = entry.plan.options["style"]
    if not table_files(folder):
        return lambda: None
    inputs = drawing_inputs(entry.experiment, folder, style)
    if not always and results.is_fresh(key, inputs, drawn_files(folder)):
        return lambda: None
    # A copy, since the loaded module cannot travel to another process.
    job = (replace(entry.experiment), folder, results.scratch(f"{folder.name}.figures"), style)
    pending = None
    if drawers:
        with deaf_children():
            pending = drawers.submit(_timed_draw, *job)

    def finish() -> None:
        with _noting_errors(entry):
            entry.draw_seconds = pending.result() if pending else _timed_draw(*job)
            results.stamp(key, inputs, drawn_files(folder))

    return finish


def _timed_draw(experiment: Experiment, folder: Path, staged: Path, style: str | None) -> float:
    began = time.process_time()
    draw(experiment, folder, staged, style)
    return time.process_time() - began
