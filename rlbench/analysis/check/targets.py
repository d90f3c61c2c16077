"""What can be checked: a sweep's folder or an experiment's, each with the plan that reruns it."""

import contextlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlbench.analysis.check.numbers import setting_name
from rlbench.analysis.experiment import Experiment, experiment_names, find_experiment
from rlbench.analysis.stored import CLAIMS
from rlbench.configure.plan import Plan, make_plan
from rlbench.configure.request import Grid, Request
from rlbench.engine.keys import checked
from rlbench.errors import InputError, suggest
from rlbench.families import KEYS
from rlbench.store.manifest import FORMAT, MANIFEST, Manifest, read_manifest

_MADE_HERE = {"working_directory": ".", "config_dirs": []}  # what a report leaves unsaid


@dataclass(frozen=True)
class Target:
    name: str
    folder: Path  # absolute
    manifest: Manifest
    plan: Plan  # with the stored seeds still to be put in
    directory: Path  # where the plan's relative paths start
    experiment: Experiment | None  # whose claims are stored

    @property
    def is_report(self) -> bool:
        return bool(self.manifest.get("report"))


def find_targets(
    names: Iterable[str | os.PathLike[str]], results: Path, config_dirs: tuple[str, ...]
) -> list[Target]:
    """A name is an experiment's or else a folder's. No names mean every experiment."""
    experiments = experiment_names(config_dirs)
    found = {}
    for given in list(names) or experiments:
        name, experiment = os.fspath(given), None
        if given in experiments or name.endswith((".yaml", ".yml")):
            experiment = find_experiment(name, config_dirs)
            folder = results / experiment.name
            if not (folder / MANIFEST).is_file():
                raise InputError(
                    f"There is nothing to compare {name} with: {folder} holds no results. "
                    f"`python -m rlbench report {name}` makes them."
                )
        elif not (folder := Path(name).expanduser()).is_dir():
            raise InputError(f"{name} is no experiment, nor a folder. {suggest(name, experiments)}")
        manifest = read_manifest(folder)
        try:
            if manifest.get("report"):
                experiment = experiment or find_experiment(manifest["experiment"], config_dirs)
                plan = experiment.plan(manifest.get("overrides"))
                target = Target(name, folder.resolve(), manifest, plan, Path(), experiment)
                if _is_outgrown(target):
                    target = stored_sweep(name, folder, manifest | _MADE_HERE, config_dirs)
            else:
                target = stored_sweep(name, folder, manifest, config_dirs)
        except KeyError, TypeError, AttributeError:
            raise InputError(f"{folder / MANIFEST} is damaged.") from None
        found[target.folder] = target
    return list(found.values())


def _is_outgrown(target: Target) -> bool:
    """Whether an earlier release stored it, whose experiment of that name had other settings."""
    stored = {setting_name(entry["config"]) for entry in target.manifest["settings"]}
    planned = {setting_name(setting.description) for setting in target.plan.settings}
    is_ours = target.experiment is not None and target.experiment.is_built_in
    return is_ours and target.manifest["format"] < FORMAT and stored != planned


def stored_sweep(
    name: str, folder: Path, manifest: Manifest, config_dirs: tuple[str, ...]
) -> Target:
    for entry in manifest["settings"]:
        for key in entry.get("from_python", ()):
            raise InputError(
                f"{name} cannot be rerun: {key}={entry['config'][key]} was a Python object, which "
                "a folder does not keep. Give it as FILE.py:FUNCTION, a Gymnasium id or a file."
            )
    arms = [_arm(entry["config"]) for entry in manifest["settings"]]
    start = folder.resolve()
    made_in = (start / manifest["working_directory"]).resolve()
    given = [Path(each).resolve() for each in config_dirs]
    recorded = [start / each for each in manifest["config_dirs"]]
    configs = tuple(str(each.resolve()) for each in (*given, *filter(Path.is_dir, recorded)))
    judged = CLAIMS in manifest["files"] and not manifest.get("report")
    # Only a claim can need the history or the updates.
    shared: Grid = {key: [judged and value] for key, value in manifest["options"].items()}
    shared["seeds"] = [1]
    errors = []
    # A folder that was moved no longer leads back to its files, which may be here instead.
    for directory in filter(Path.is_dir, (made_in, Path.cwd())):
        try:
            with contextlib.chdir(directory):
                plan = make_plan(Request(shared, arms, configs, is_rerun=True))
                experiment = find_experiment(manifest["experiment"], configs) if judged else None
                for setting in plan.settings:
                    setting.inputs()  # refuses a file that is not there
        except InputError as error:
            errors.append(f"{name} cannot be rerun from {directory}: {error}")
            continue
        if len(plan.settings) != len(arms):
            raise InputError(f"{name} cannot be rerun: some of its settings are now the same.")
        return Target(name, start, manifest, plan, directory, experiment)
    raise InputError(errors[0])


def _arm(config: dict[str, Any]) -> Grid:
    return {key: [value] for key, value in config.items() if value is not None or _takes_null(key)}


def _takes_null(key: str) -> bool:
    """Other keys are recorded as null where the setting ignores them."""
    try:
        checked(key, None, KEYS)
    except InputError:
        return False
    return True
