"""`check` on what `report` stored, and the upkeep of the planted bugs."""

import importlib.util
import shutil
from pathlib import Path

import numpy as np
import pytest

import rlbench
from rlbench.analysis.check.baseline import read_baseline, write_baseline
from rlbench.analysis.check.differences import compare
from rlbench.analysis.check.numbers import numbers_by_setting
from rlbench.analysis.experiment import experiment_names, find_experiment
from rlbench.cli.main import main
from rlbench.configure.setting import Setting
from rlbench.sources import CONF, ROOT

YAML = "algo: [td0, mc]\nalpha: 0.1\nepisodes: 50\nseeds: 100\nraw: false\n"
MODULE = """
from rlbench.analysis.claims import claim, mean
from rlbench.analysis.selection import scores

@claim("TD is the more accurate.", "a test")
def td_wins(tables):
    td, mc = (scores(tables, "final_rms", algo=algo) for algo in ("td0", "mc"))
    return mean(td - mc).below(0, "TD's error less Monte Carlo's")
"""


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reported")
    (folder / "mine.yaml").write_text(YAML)
    (folder / "mine.py").write_text(MODULE)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert main(["report", "mine.yaml"]) == 0
    return folder


@pytest.fixture
def stored(reported, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(reported, tmp_path / "clone"))
    return Path("results/mine")


def edit(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))


def test_an_experiment_is_identical_by_name_by_folder_and_on_a_subset(stored):
    for target, keys in (("mine.yaml", {}), (stored, {}), (stored, {"seeds": 4})):
        assert rlbench.check(target, exact=True, **keys)


def test_a_report_with_overrides_is_rerun_with_them(stored):
    assert main(["report", "mine.yaml", "episodes=7", "seeds=9", "out=short"]) == 0
    (verdict,) = rlbench.check("mine.yaml", results="short").verdicts
    assert (verdict.verdict, verdict.runs) == ("identical", 18)


@pytest.mark.parametrize("target", ["mine.yaml", "swept"])
def test_swapped_algorithms_change_the_scores_and_flip_the_claim(stored, monkeypatch, target):
    assert main(["experiment=mine.yaml", "out=swept", "plot=false"]) == 0
    td0, mc = (setting.runner() for setting in find_experiment("mine.yaml").plan().settings)
    monkeypatch.setattr(Setting, "runner", lambda self: mc if self.method.name == "td0" else td0)
    outcome = rlbench.check(target)
    assert "algo=td0 env=random_walk: mean_rms was" in str(outcome)
    assert not outcome
    assert '"TD is the more accurate.": was supported (-0.' in str(outcome)
    assert "now contradicted (0." in str(outcome)


def test_a_setting_that_was_added_or_dropped_fails(stored):
    edit("mine.yaml", "alpha: 0.1", "alpha: 0.2")
    report = str(rlbench.check("mine.yaml"))
    assert "algo=td0 env=random_walk alpha=0.2: its stored runs are missing" in report
    assert "algo=td0 env=random_walk alpha=0.1: stored, but no longer in the experiment" in report


@pytest.mark.parametrize("name", ["baseline.json", "claims.csv", "curves.csv", "summary.csv"])
@pytest.mark.parametrize(
    "damage",
    [
        Path.unlink,
        lambda file: file.write_text("".join(file.read_text().splitlines(True)[:-1])),
        lambda file: edit(file, "0.0", "0.1"),
    ],
    ids=["deleted", "cut short", "edited"],
)
def test_a_damaged_file_fails_even_on_a_subset(stored, name, damage, capsys):
    damage(stored / name)
    assert main(["check", "mine.yaml", "seeds=2"]) == 1
    assert name in capsys.readouterr().out


def test_a_baseline_is_byte_stable_and_agrees_with_its_own_tables(tmp_path):
    keys = {"algo": ["td0", "q_learning"], "alpha": [0.1, 1], "episodes": 30, "raw": False}
    written = []
    for n_jobs in (1, 2):
        tables = rlbench.sweep(**keys, n_jobs=n_jobs, backend="threading")
        write_baseline(tables, tmp_path)
        written.append((tmp_path / "baseline.json").read_bytes())
    assert written[0] == written[1]
    old, new = read_baseline(tmp_path), numbers_by_setting(tables)
    table = compare({name: (old[name], new[name]) for name in new})
    assert set(table["part"]) == {"scores", "curves", "values", "exact"}
    assert not table["beyond_rounding"].any()
    assert np.all(table["p"] == 1)


def test_every_algorithm_is_run_by_some_experiment():
    plans = (find_experiment(name).plan() for name in experiment_names())
    run = {setting.method.name for plan in plans for setting in plan.settings}
    assert run == {file.stem for file in CONF.glob("algo/*.yaml")}


def test_every_planted_patch_still_applies():
    spec = importlib.util.spec_from_file_location("patches", ROOT / "benchmarks/check_patches.py")
    patches = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(patches)
    assert len(patches.BUGS) >= 20
    experiments = set(experiment_names())
    for patch in (patches.BUGS | patches.HARMLESS).values():
        compile(patch.applied((ROOT / patch.file).read_text(encoding="utf-8")), patch.file, "exec")
        assert set(patch.experiments.split()) <= experiments
