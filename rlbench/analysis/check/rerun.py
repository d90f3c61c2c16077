"""Reruns a target afresh and judges it. Nothing is read from a cache of runs, or written."""

import contextlib
import dataclasses
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from rlbench.analysis.check.baseline import read_baseline
from rlbench.analysis.check.claims import compare_claims
from rlbench.analysis.check.differences import compare, is_identical
from rlbench.analysis.check.format1 import as_format_1
from rlbench.analysis.check.numbers import SUBSETS, Numbers, numbers_by_setting, setting_name
from rlbench.analysis.check.statistics import FEW
from rlbench.analysis.check.targets import Target
from rlbench.analysis.check.verdicts import (
    CHANGED,
    CONSISTENT,
    IDENTICAL,
    SKIPPED,
    Finding,
    Verdict,
)
from rlbench.arrays import Ints
from rlbench.configure.setting import Setting
from rlbench.engine.rules import changes
from rlbench.errors import InputError, suggest
from rlbench.run.sweep import run_sweep
from rlbench.store.manifest import checksum, is_data
from rlbench.store.tables import Tables, open_tables

# A setting with too few stored runs is rerun with this many, once it differs, to see their spread.
SPREAD_RUNS, SLOW_SPREAD_RUNS = 100, 32


@dataclass(frozen=True)
class Scope:
    """How much to rerun, and how."""

    algorithms: list[str] | None
    seeds: int | None
    slow_seeds: dict[str, int | None]  # by the `check_seeds` key of a family
    exact: bool
    options: dict[str, Any]  # of the sweep, such as n_jobs

    def includes(self, setting: Setting) -> bool:
        is_named = not self.algorithms or setting.method.name in self.algorithms
        return is_named and self.slow_seeds.get(setting.method.family.check_seeds) != 0

    def refuse_impossible(self, targets: list[Target]) -> None:
        settings = [setting for target in targets for setting in target.plan.settings]
        known = sorted({setting.method.name for setting in settings})
        for algo in set(self.algorithms or ()).difference(known):
            raise InputError(f"algo={algo} is in none of these results. {suggest(algo, known)}")
        if not (included := list(filter(self.includes, settings))):
            key = settings[0].method.family.check_seeds
            raise InputError(f"Nothing to compare: {key}=0 leaves out every setting.")
        for setting in included:
            if key := setting.method.family.check_seeds:
                try:
                    setting.runner()  # it may need a package or a device
                except InputError as error:
                    raise InputError(f"{error} ({key}=0 leaves it out.)") from None

    def seeds_for(self, setting: Setting, stored: Numbers) -> Ints:
        most = self.slow_seeds.get(setting.method.family.check_seeds) or self.seeds
        # Scores that never vary cannot vouch for the rest of a subset's numbers.
        if most is None or not (stored.scores.sd > 0).any():
            return stored.seeds
        return stored.seeds[: next(size for size in SUBSETS if size >= most)]


def check_target(target: Target, scope: Scope, checks: int) -> Verdict:
    """`checks` is the number of targets that share the chance of a false alarm."""
    with contextlib.chdir(target.directory):
        return _Check(target, scope).verdict(checks)


class _Check:
    def __init__(self, target: Target, scope: Scope) -> None:
        self.target, self.scope, self.began = target, scope, time.perf_counter()
        self.findings = list(_damaged_files(target))
        configs = [entry["config"] for entry in target.manifest["settings"]]
        planned = [setting.description for setting in target.plan.settings]
        # A sweep's settings keep their stored names, even if rlbench has since gained a key.
        names = map(setting_name, configs if target.plan.request.is_rerun else planned)
        self.settings = dict(zip(names, target.plan.settings, strict=True))
        self.labels = _labels({setting_name(c): c for c in (*configs, *planned)})

    def verdict(self, checks: int) -> Verdict:
        old = self._stored()
        included = (name for name in old if self.scope.includes(self.settings[name]))
        seeds = {name: self.scope.seeds_for(self.settings[name], old[name]) for name in included}
        self.findings += self._changed_rules(seeds)
        runs, stored_runs = sum(map(len, seeds.values())), sum(len(s.seeds) for s in old.values())
        new, tables = self._rerun(seeds, old)
        for name, numbers in new.items():
            if failure := numbers.failure or old[name].failure:
                which = "the rerun" if numbers.failure else "the stored runs"
                self.findings.append(Finding(self.labels[name], f"{which} failed: {failure}"))
        differing = [name for name in new if not is_identical(old[name], new[name])]
        sparse = [n for n in differing if len(old[n].seeds) < FEW and not new[n].failure]
        # More seeds tell nothing about runs that differ only by rounding.
        sparse = [n for n in sparse if compare({n: (old[n], new[n])})["beyond_rounding"].any()]
        new |= self._rerun(
            {name: _topped_up(self.settings[name], old[name].seeds) for name in sparse}, old
        )[0]
        table = compare({self.labels[name]: (old[name], new[name]) for name in differing}, checks)
        notes: list[Finding] = []
        if self.target.experiment:
            is_whole = runs == stored_runs and len(old) == len(self.settings)
            whole = tables if is_whole else None  # a subset cannot judge a claim
            failures, notes = compare_claims(self.target.experiment, self.target.folder, whole)
            self.findings += failures

        if self.findings or table["changed"].any():
            verdict = CHANGED
        else:
            verdict = CONSISTENT if differing else IDENTICAL if seeds else SKIPPED
        passed = verdict != CHANGED and not (self.scope.exact and verdict == CONSISTENT)
        counts = (len(seeds), runs, stored_runs, time.perf_counter() - self.began)
        return Verdict(self.target.name, verdict, passed, *counts, self.findings, notes, table)

    def _changed_rules(self, names: Iterable[str]) -> Iterator[Finding]:
        stored = {setting_name(each["config"]): each for each in self.target.manifest["settings"]}
        for name in names:
            if rule := stored.get(name, {}).get("rule"):
                for change in islice(changes(self.settings[name].runner(), rule), 1):
                    problem = f"its update rule has changed. On fixed experience, {change}"
                    yield Finding(f"algo={self.settings[name].method.name}", problem)

    def _stored(self) -> dict[str, Numbers]:
        """The numbers of the settings that can be rerun."""
        folder, manifest = self.target.folder, self.target.manifest
        try:
            if self.target.is_report:
                old = read_baseline(folder)
            else:
                old = numbers_by_setting(open_tables(folder, manifest))
        except (ValueError, KeyError) as error:
            reason = str(error) if isinstance(error, InputError) else f"{error!r} in its tables"
            self.findings.append(Finding("missing data", reason))
            return {}
        for name in filter(lambda name: name not in old, self.settings):
            self.findings.append(Finding(self.labels[name], "its stored runs are missing"))
        for name in filter(lambda name: name not in self.settings, old):
            label = self.labels.get(name, name)
            self.findings.append(Finding(label, "stored, but no longer in the experiment"))
        return {name: old[name] for name in self.settings if name in old}

    def _rerun(
        self, seeds: dict[str, Ints], old: dict[str, Numbers]
    ) -> tuple[dict[str, Numbers], Tables | None]:
        if not seeds:
            return {}, None
        plan = dataclasses.replace(
            self.target.plan,
            settings=[dataclasses.replace(self.settings[n], seeds=s) for n, s in seeds.items()],
            options=self.target.plan.options | self.scope.options | {"out": None},
        )
        tables = run_sweep(plan)
        if tables.settings.duplicated().any():
            raise InputError(f"{self.target.name}: two settings are the same in every column.")
        alike = as_format_1(tables) if self.target.manifest["format"] == 1 else tables
        return dict(
            zip(
                seeds,
                numbers_by_setting(alike, [old[name] for name in seeds]).values(),
                strict=True,
            )
        ), tables


def _damaged_files(target: Target) -> Iterator[Finding]:
    recorded = target.manifest.get("checksums", {})
    for name in filter(is_data, target.manifest["files"]):
        try:
            if checksum(target.folder / name) != recorded.get(name):
                yield Finding(name, "edited or cut short since it was written")
        except OSError as error:
            yield Finding(name, f"missing ({error.strerror})")


def _topped_up(setting: Setting, seeds: Ints) -> Ints:
    runs = SLOW_SPREAD_RUNS if setting.method.family.check_seeds else SPREAD_RUNS
    return np.concatenate([seeds, seeds[-1] + 1 + np.arange(runs - len(seeds))])


def _labels(configs: dict[str, dict[str, Any]]) -> dict[str, str]:
    """Each setting by its algorithm, its environment, and the keys that set it apart there."""
    groups = {name: (config["algo"], config["env"]) for name, config in configs.items()}
    sizes = Counter(groups.values())
    uses = Counter(
        (groups[name], key, repr(value))
        for name, config in configs.items()
        for key, value in config.items()
    )
    return {
        name: " ".join(
            setting_name({key: value})
            for key, value in config.items()
            if value is not None
            and (
                key in ("algo", "env") or uses[groups[name], key, repr(value)] < sizes[groups[name]]
            )
        )
        for name, config in configs.items()
    }
