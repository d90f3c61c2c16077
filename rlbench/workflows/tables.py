"""The first half of a report: an experiment's tables, run again when they are stale."""

import inspect
import re
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rlbench.analysis.check.baseline import write_baseline
from rlbench.analysis.claims import Claim
from rlbench.analysis.experiment import Experiment
from rlbench.analysis.stored import stable_manifest, write_tables
from rlbench.configure.plan import Plan
from rlbench.errors import InputError, RunError
from rlbench.report.exhibits import Exhibit
from rlbench.run.sweep import run_sweep
from rlbench.sources import digest, fingerprint
from rlbench.store.manifest import CODE, MANIFEST, read_manifest, seed_ranges, write_manifest
from rlbench.workflows.results_folder import ResultsFolder, publish

_STORING_CODE = ("stored", "selection", "held_out", "check/baseline", "check/numbers")


def table_inputs(experiment: Experiment, plan: Plan) -> str:
    """A hash of all that decides the stored tables. Claims and figures play no part."""
    settings = [f"{s.name} {seed_ranges(s.seeds)} {s.inputs()}" for s in plan.settings]
    storing = fingerprint(*(f"analysis/{name}.py" for name in _STORING_CODE))
    options = str([plan.options[key] for key in ("raw", "log_updates")])
    return digest(CODE, storing, _keep_source(experiment), options, *settings)


def _keep_source(experiment: Experiment) -> str:
    """`keep`, with its module's functions and constants that it names, however indirectly."""
    if (keep := experiment.module.get("keep")) is None:
        return ""
    with experiment.blamed():
        module, texts = keep.__globals__, {"keep": inspect.getsource(keep)}  # it may be imported
    waiting = re.findall(r"\w+", texts["keep"])
    while waiting:
        name = waiting.pop()
        if name in texts or name not in module:
            continue
        value = module[name]
        if inspect.isfunction(value) and value.__globals__ is module:
            texts[name] = inspect.getsource(value)
            waiting += re.findall(r"\w+", texts[name])
        elif not (callable(value) or inspect.ismodule(value) or isinstance(value, Claim | Exhibit)):
            texts[name] = repr(value)
    return repr(sorted(texts.items()))


def table_files(folder: Path) -> list[Path]:
    """The manifest and the files that it lists; none if there is no manifest to read."""
    with suppress(InputError):
        return [folder / name for name in (MANIFEST, *read_manifest(folder)["files"])]
    return []


def has_users_code(plan: Plan) -> bool:
    """No hash can then vouch for the stored tables."""
    return any(setting.has_users_code for setting in plan.settings)


def run_tables(experiment: Experiment, plan: Plan, results: ResultsFolder, afresh: bool) -> None:
    """Runs in a private folder, so that an interrupted report goes on from its finished runs."""
    work, folder = results.private / "runs" / experiment.name, results.path / experiment.name
    options = plan.options | {"out": str(work), "overwrite": afresh, "plot": False}
    tables = run_sweep(replace(plan, options=options), may_drop=True)
    for entry in tables.manifest["settings"]:
        for message, seed in entry.get("errors", {}).items():
            algo = entry["config"]["algo"]
            raise RunError(f"Seed {seed} of {algo} failed, so nothing is stored: {message}.")
    staged = results.scratch(f"{experiment.name}.tables")
    write_tables(experiment, tables, staged)
    write_baseline(tables, staged)
    manifest = stable_manifest(tables.manifest, plan.request)
    write_manifest(manifest | {"files": sorted(file.name for file in staged.iterdir())}, staged)
    publish(staged, folder, MANIFEST, [file.name for file in table_files(folder)])
    if not has_users_code(plan):  # else the next report tests these runs, and reuses them
        shutil.rmtree(work)
