"""Hydra's grammar and configs mean here what they mean to Hydra's users."""

import itertools
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rlbench
from rlbench.cli.arguments import default_out
from rlbench.cli.main import main
from rlbench.configure.plan import make_plan
from rlbench.configure.request import Request, from_overrides


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plan(*overrides, config=None, multirun=True):
    folders, name = (), "config"
    if config:
        Path("mine.yaml").write_text(f"defaults: [config, _self_]\n{config}")
        folders, name = (".",), "mine"
    return make_plan(Request(from_overrides(overrides), [], folders, name, multirun=multirun))


def values(planned, key):
    return [setting.description[key] for setting in planned.settings]


def seeds(planned):
    return [setting.seeds.tolist() for setting in planned.settings]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(-20, 20), st.integers(1, 30), st.integers(1, 7), st.sampled_from([1, -1]))
def test_sorting_a_range_keeps_its_values(start, length, step, sign):
    for unit in (1, 10):
        ends = (start, start + sign * length, sign * step)
        text = f"range({','.join(str(end / unit if unit > 1 else end) for end in ends)})"
        expected = sorted(value / unit for value in range(*ends))
        assert from_overrides([f"x=sort({text})"])["x"] == expected
        assert from_overrides([f"x=sort(sweep={text},reverse=true)"])["x"] == expected[::-1]


def test_shuffling_changes_neither_the_tables_nor_the_folder():
    listed = "0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8"
    plain, shuffled = (from_overrides([f"alpha={v}"]) for v in (listed, f"shuffle({listed})"))
    assert shuffled == plain
    assert default_out(Request(shuffled)) == default_out(Request(plain))


def test_the_command_lines_seeds_beat_a_configs_seed():
    assert seeds(plan(config="seed: 7")) == [[7]]
    assert seeds(plan("seeds=3", config="seed: 7")) == [[0, 1, 2]]
    assert seeds(plan("seed=4", config="seeds: 7")) == [[4]]
    Path("e.yaml").write_text(
        "seed: 7\narms: [{algo: td0}, {algo: mc, seed: 9}, {n: 2, seeds: 1, algo: nstep_td}]"
    )
    assert seeds(plan("experiment=e.yaml")) == [[7], [9], [0]]
    assert seeds(plan("experiment=e.yaml", "seeds=2")) == [[0, 1], [9], [0, 1]]


def test_now_is_one_moment_for_the_whole_sweep(monkeypatch):
    moments = (datetime(2020, 1, 1) + timedelta(seconds=i) for i in itertools.count())
    monkeypatch.setattr("hydra.core.utils.datetime", type("Clock", (), {"now": moments.__next__}))
    command = ("out=runs/${now:%S}", "alpha=0.1,0.2,0.3", "algo=td0,mc")
    assert [plan(*command).options["out"] for _ in range(2)] == ["runs/00", "runs/01"]


def test_environment_variables_are_read_as_if_typed(monkeypatch):
    given = {"alpha": "0.25", "seed": "7", "env.size": "9", "raw": "false", "algo": "mc"}
    given |= {"out": "007", "episodes": "1e3"}
    for number, value in enumerate(given.values()):
        monkeypatch.setenv(f"V{number}", value)
    read = plan(*(f"{key}=${{oc.env:V{number}}}" for number, key in enumerate(given)))
    typed = plan(*(f"{key}={value}" for key, value in given.items()))
    assert read.settings[0].description == typed.settings[0].description
    assert (seeds(read), read.options) == ([[7]], typed.options)
    assert seeds(plan(config="seeds: ${oc.env:UNSET,2}")) == [[0, 1]]
    assert seeds(plan("+run=3,5", "seed=${run}")) == [[3, 5]]


def test_the_default_folder_follows_a_variable(monkeypatch):
    folders = set()
    for seed in "454":
        monkeypatch.setenv("TASK", seed)
        folders.add(default_out(Request(from_overrides(["seed=${oc.env:TASK}"]))))
    assert len(folders) == 2


SWEEPER = """
hydra:
  sweep: {dir: swept}
  run: {dir: single}
  sweeper:
    params:
      algo: td0,mc
      alpha: range(0.1,0.3,0.1)
      +env.size: 7
      seed: 3,4
"""


def test_a_config_can_define_the_sweep(caplog):
    swept = plan(config=SWEEPER)
    assert values(swept, "algo") == ["td0", "td0", "mc", "mc"]
    assert values(swept, "alpha") == [0.1, 0.2] * 2 and set(values(swept, "env.size")) == {7}
    assert (seeds(swept), swept.options["out"]) == ([[3, 4]] * 4, "swept")
    overridden = plan("alpha=0.5", "seeds=1", config=SWEEPER)
    assert (values(overridden, "alpha"), seeds(overridden)) == ([0.5] * 2, [[0]] * 2)

    single = plan(config=SWEEPER, multirun=False)
    assert (len(single.settings), single.options["out"]) == (1, "single")
    assert "Add -m" in caplog.text
    assert len(plan(config=SWEEPER + "  mode: MULTIRUN", multirun=False).settings) == 4
    Path("e.yaml").write_text(SWEEPER)
    assert len(plan("experiment=e.yaml", multirun=False).settings) == 4


def test_a_sweep_from_a_config_runs_and_can_be_checked():
    plan(config=SWEEPER)
    assert main(["-m", "-cd", ".", "-cn", "mine", "plot=false"]) == 0
    assert len(rlbench.load("swept").runs) == 8
    assert rlbench.check("swept", exact=True)


@pytest.mark.parametrize(
    ("overrides", "hint"),
    [
        ("size=7", "Did you mean env.size?"),
        ("is_slippery=false env=FrozenLake-v1", "Did you mean env.is_slippery?"),
        ("learning_rate=0.1", "Did you mean alpha?"),
        ("num_episodes=5", "Did you mean episodes?"),
        ("momentum=0.9", "td0 takes: alpha, gamma"),
        ("is_slippery=false", "td0 takes: alpha, gamma"),
    ],
)
def test_an_unknown_key_is_sent_to_the_environment_only_if_it_has_it(overrides, hint):
    with pytest.raises(rlbench.InputError, match="is not a key") as error:
        plan(*overrides.split())
    assert hint in str(error.value) and ("env." in str(error.value)) == ("env." in hint)
