"""Every claim is contradicted by a broken learner, or by a broken problem if it is exact."""

import importlib
import pkgutil
from contextlib import suppress
from dataclasses import replace

import faults
import numpy as np
import pandas as pd
import pytest

import rlbench
from rlbench.analysis.claims import Claim
from rlbench.analysis.experiment import experiment_names, find_experiment
from rlbench.analysis.selection import Missing, replaced, where
from rlbench.configure.plan import make_plan
from rlbench.configure.request import Request
from rlbench.run.sweep import run_sweep
from rlbench.sources import ROOT
from rlbench.store.tables import TABLES

MODULES = [
    importlib.import_module(module.name)
    for module in pkgutil.iter_modules(faults.__path__, "faults.")
]
TRIALS = [trial for module in MODULES for trial in module.TRIALS]
FINDINGS = {finding for module in MODULES for finding in module.FINDINGS}


def disguised(setting, change):
    """A setting that runs with the change, and still goes by its own description."""
    change = dict(change)
    names = {"algo": setting.method.name, "env": setting.env["name"]}
    stand_in = setting
    if change.keys() & names.keys():
        values = {key: [change.pop(key, name)] for key, name in names.items()}
        (stand_in,) = make_plan(Request(values, [])).settings
    keys = stand_in.keys | setting.keys | change
    problem = setting.problem if stand_in.env["name"] == names["env"] else stand_in.problem
    broken = replace(setting, method=stand_in.method, problem=problem, keys=keys)
    vars(broken)["description"] = setting.description
    return broken


def matching(settings, wanted):
    def fits(setting, keys):
        return all(setting.description.get(key) in listed(keys[key]) for key in keys)

    return [s for s in settings if any(fits(s, keys) for keys in listed(wanted))]


def listed(value):
    return value if isinstance(value, list) else [value]


def with_fault(plan, sound, fault):
    """The sound tables, but for the settings that have the fault, which are run again."""
    settings = [disguised(setting, fault.change) for setting in matching(plan.settings, fault.of)]
    rerun, frames = run_sweep(replace(plan, settings=settings)), {}
    for name in filter(rerun.has, TABLES):
        others = getattr(sound, name)
        with suppress(Missing):
            others = others.drop(where(others, **fault.of).index)
        frames[name] = pd.concat([others, getattr(rerun, name)], ignore_index=True)
    return replaced(sound, frames)


def test_every_claim_has_a_fault():
    claims = {
        (name, claim.test.__name__)
        for name in experiment_names()
        for claim in find_experiment(name).members(Claim)
    }
    assert {(trial.experiment, claim) for trial in TRIALS for claim, _ in trial.faults} == claims


@pytest.mark.parametrize("trial", TRIALS, ids=lambda t: f"{t.experiment}-{t.faults[0][0]}")
def test_the_fault_contradicts_the_claim(trial):
    experiment = find_experiment(trial.experiment)
    plan = experiment.plan({"n_jobs": [1], "progress": [False]})
    settings = matching(plan.settings, trial.among)
    if any(setting.method.name == "dqn" for setting in settings):
        pytest.importorskip("torch")
    if trial.seeds is faults.STORED:
        sound = rlbench.load(ROOT / "results" / trial.experiment)
    else:
        plan = replace(plan, settings=[replace(s, seeds=np.arange(trial.seeds)) for s in settings])
        sound = run_sweep(plan)
    broken = {}  # several claims may share a fault
    for name, fault in trial.faults:
        claim = experiment.module[name]
        if repr(fault) not in broken:
            broken[repr(fault)] = with_fault(plan, sound, fault)
        judged = claim.judge(broken[repr(fault)])
        assert judged["verdict"] == "contradicted", (fault, judged)
        # Otherwise the smaller trial might be what fails the claim, and not the fault.
        if (trial.experiment, name) not in FINDINGS:
            judged = claim.judge(sound)
            assert judged["verdict"] in ("supported", "inconclusive"), judged
