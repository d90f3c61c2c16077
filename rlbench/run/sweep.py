"""Runs a plan from start to finish: reuse what is stored, run the rest, write the tables."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

lazy import pandas as pd
lazy import safetensors.numpy

from rlbench.configure.plan import Plan
from rlbench.configure.setting import Setting, cells_of
from rlbench.engine.block import Block, Update
from rlbench.engine.rules import rules_of
from rlbench.envs.model import Grid
from rlbench.errors import InputError
from rlbench.run.data_files import data_versions
from rlbench.run.execute import execute, refuse_backend
from rlbench.run.interrupts import interruptible
from rlbench.run.limits import keeps_run_values, refuse_oversized
from rlbench.run.progress import progress
from rlbench.run.schedule import Job
from rlbench.sources import digest
from rlbench.store.gathered import Gathered
from rlbench.store.manifest import (
    FORMAT,
    Manifest,
    code_version,
    network_file,
    provenance,
    relative,
    seed_ranges,
)
from rlbench.store.summary import Summary, summarise
lazy from rlbench.run.reuse import reuse
lazy from rlbench.store.csv_files import write_csv
lazy from rlbench.store.folder import Folder, open_folder
lazy from rlbench.store.frames import Frames
lazy from rlbench.store.journal import Journal
lazy from rlbench.store.tables import ALWAYS, Tables, open_tables, setting_frame

Announce = Callable[[list[Summary]], None]
Draw = Callable[["Tables", Path], None]


def run_sweep(
    plan: Plan,
    announce: Announce | None = None,
    draw: Draw | None = None,
    drawn_files: Sequence[str] = (),
    may_drop: bool = False,
) -> Tables:
    """Files are written only if the plan has `out`.

    `announce` gets the scores as soon as they are known. `draw` gets the tables, and a folder in
    which to put figures or other files that belong with them. Of those, `drawn_files` are protected
    as the tables are. With `may_drop`, stored runs that the plan lacks do not stand in its way.
    """
    with interruptible():  # exact solving may compile
        sweep = _Sweep(plan)
    if sweep.out is None:
        sweep.run(None, announce)
        return sweep.tables()

    with open_folder(sweep.out, [*sweep.needed_files(), *drawn_files]) as folder:
        if plan.options["overwrite"]:
            folder.start_afresh()
        elif not may_drop:
            folder.refuse_dropping({setting.name: setting.seeds for setting in plan.settings})
        sweep.run(folder.journal, announce)
        return sweep.store(folder, draw)


class _Sweep:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.options = plan, plan.options
        self.out = plan.out
        self.runners = [setting.runner() for setting in plan.settings]
        layouts = [runner.layout for runner in self.runners]
        refuse_backend(self.options)
        refuse_oversized(plan, layouts, self.out)
        runs = defaultdict(list)
        for setting, runner in zip(plan.settings, self.runners, strict=True):
            if self.options["log_updates"] and not runner.lists_updates:
                raise InputError(
                    f"log_updates lists the updates of a table, and {setting.method.name} has none."
                )
            runs[setting.method].append((runner, setting.seeds))
        for method, its_runs in runs.items():
            method.prepare(its_runs)
        self.outcomes = [
            Gathered(r.layout, s.seeds) for r, s in zip(self.runners, plan.settings, strict=True)
        ]
        self.versions = [""] * len(plan.settings)
        if self.out:
            pairs = zip(plan.settings, data_versions(self.runners), strict=True)
            self.versions = [digest(code_version(), s.inputs(), data) for s, data in pairs]
        self.table_names = ["curves", "runs", "values", "summary", "truth"]
        self.table_names += ["history"] * self.options["raw"]
        self.table_names += ["run_values"] * keeps_run_values(plan, layouts)
        self.table_names += ["updates"] * self.options["log_updates"]
        self.summaries: list[Summary] = []

    def needed_files(self) -> list[str]:
        networks = [
            network_file(index) for index, r in enumerate(self.runners) if r.layout.has_weights
        ]
        return [*(f"{table}.csv" for table in self.table_names), *networks]

    def run(self, journal: Journal | None, announce: Announce | None) -> None:
        settings = self.plan.settings
        jobs = self._jobs()
        if journal:
            reuse(journal, settings, self.versions, jobs, self.outcomes, self.options)
        for job, outcome in zip(jobs, self.outcomes, strict=True):
            job.seeds = job.seeds[~outcome.is_done]
        jobs = [job for job in jobs if len(job.seeds)]
        _warm_up(jobs, settings)
        with (
            progress(sum(len(job.seeds) for job in jobs), self.options["progress"]) as advance,
            closing(execute(jobs, self.options)) as blocks,
        ):
            for index, block in blocks:
                if "run_values" not in self.table_names:
                    block = replace(block, values=None)
                if journal and not block.error:  # failed runs are tried again next time
                    row = journal.add(settings[index].name, self.versions[index], block)
                    self.outcomes[index].add(block, partial(journal.read, row))
                else:
                    self.outcomes[index].add(block, partial(_itself, block))
                advance(len(block.seeds))
        for setting, outcome in zip(settings, self.outcomes, strict=True):
            cells = cells_of(setting.description, self.plan.columns)
            self.summaries.append(summarise(cells, outcome)._replace(config=setting.description))
        if announce:
            announce(self.summaries)

    def _jobs(self) -> list[Job]:
        return [
            Job(
                index,
                runner,
                s.seeds,
                (s.method.name, s.env["name"], runner.layout.axis),
                max(1, int(runner.layout.points[-1])),
                s.method.family.packages,
            )
            for index, (s, runner) in enumerate(zip(self.plan.settings, self.runners, strict=True))
        ]

    def _manifest(self) -> Manifest:
        request, base = self.plan.request, self.out or Path()
        settings: list[Manifest] = [
            {"config": setting.description, "seeds": seed_ranges(setting.seeds), "version": version}
            | {"axis": summary.axis, "seconds": summary.seconds}
            | ({"errors": summary.errors, "failed": summary.failed} if summary.errors else {})
            | ({"from_python": setting.from_python} if setting.from_python else {})
            for setting, version, summary in zip(
                self.plan.settings, self.versions, self.summaries, strict=True
            )
        ]
        for setting, outcome, entry in zip(
            self.plan.settings, self.outcomes, settings, strict=True
        ):
            if self.out and setting.has_users_code:  # other results make another version
                entry["version"] = digest(entry["version"], outcome.witness)
        if self.out:
            for index, rule in rules_of(self.runners).items():
                settings[index]["rule"] = rule
        grids: dict[Grid, str] = {}
        for setting, entry in zip(self.plan.settings, settings, strict=True):
            if grid := setting.problem.grid:  # options can give one environment several maps
                name = setting.env["name"]
                name += f" {len(grids) + 1}" * (name in grids.values())
                entry["grid"] = grids.setdefault(grid, name)
        return {
            "format": FORMAT,
            "command": request.command,
            "experiment": request.values.get("experiment", [None])[0],
            "working_directory": relative(Path(), base),
            "config_dirs": [relative(folder, base) for folder in request.config_dirs],
            "options": {key: self.options[key] for key in ("raw", "log_updates")},
            **provenance(),
            "columns": self.plan.columns,
            "grids": {name: asdict(grid) for grid, name in grids.items()},
            "files": [],
            "settings": settings,
        }

    def _updates(self) -> list[list[Update]]:
        pairs = zip(self.runners, self.outcomes, strict=True)
        return [[] if each.errors else r.updates(int(each.seeds[0])) for r, each in pairs]

    def tables(self) -> Tables:
        manifest = self._manifest()
        updates = self._updates() if self.options["log_updates"] else []
        self.frames = Frames(setting_frame(manifest), self.outcomes, self.summaries, updates)
        sources: dict[str, Any] = {name: getattr(self.frames, name) for name in self.table_names}
        if "history" in sources:
            sources["history"] = lambda: pd.concat(self.frames.history(), ignore_index=True)
        return Tables(manifest, None, sources, lambda index: self.outcomes[index].weights())

    def store(self, folder: Folder, draw: Draw | None) -> Tables:
        tables, staging = self.tables(), folder.stage()
        for name in self.table_names:
            table = self.frames.history() if name == "history" else getattr(tables, name)
            write_csv(table, staging / f"{name}.csv")
        for index in range(len(self.outcomes)):
            if weights := tables.networks(index):
                (staging / network_file(index)).parent.mkdir(exist_ok=True)
                (staging / network_file(index)).write_bytes(safetensors.numpy.save(weights))
        whole = set(folder.staged())
        try:
            if draw and self.options["plot"]:
                draw(tables, staging)
        except BaseException:
            for figure in set(folder.staged()) - whole:  # it may be cut short
                figure.unlink()
            raise
        finally:  # a figure that cannot be drawn must not cost the tables
            folder.publish(tables.manifest)
        stored = open_tables(folder.path, tables.manifest)
        vars(stored).update({name: getattr(tables, name) for name in ALWAYS})
        return stored


def variant_of(setting: Setting) -> tuple[str, ...]:
    """Settings of one variant mostly share their machine code."""
    types = (f"{key} {type(value)}" for key, value in setting.keys.items())
    return setting.method.name, setting.env["name"], *types


def _warm_up(jobs: list[Job], settings: list[Setting]) -> None:
    """Compiles here, so that workers find the code cached and timings leave it out."""
    variants = {(job.series, variant_of(settings[job.index])): job.runner for job in jobs}
    for runner in variants.values():
        with interruptible():
            runner.warm_up()


def _itself(block: Block) -> Block:
    return block
