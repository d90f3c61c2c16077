"""What people type at first, and what they are told."""

import os
import pickle
import subprocess
import sys

import gymnasium
import pandas as pd
import pytest

import rlbench
from rlbench.cli.main import main
from rlbench.sources import ROOT

EXERCISE = "Épisode;État;Action;Récompense\n1;Départ;droite;-0,5\n1;Forêt;droite;2\n"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_french_exercise_prints_its_updates(tmp_path, capsys):
    (tmp_path / "données.csv").write_text(EXERCISE, encoding="utf-8-sig")
    keys = ["env=données.csv", "alpha=1/2", "log_updates=true", "plot=false"]
    assert main(["-m", "algo=td0,mc", *keys]) == 0
    printed = capsys.readouterr().out
    rows = [line.split() for line in printed.splitlines()]
    assert ["td0", "1", "0", "Départ", "-0.5", "-0.5", "0", "-0.25"] in rows
    assert ["mc", "1", "0", "Départ", "1.5", "1.5", "0", "0.75"] in rows
    assert "env-donnees.csv" in printed


def test_a_long_list_of_updates_is_cut_short(capsys):
    assert main(["seeds=1", "log_updates=true", "plot=false"]) == 0
    assert "Shown are the first 60 of" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["alpha=0,5"], "alpha=0.5 for a decimal"),
        (["-m", "alpha=[0.1,0.2]"], "drop the brackets"),
        (["algo=[td0,mc]"], "drop the brackets"),
        (["alpha=3/2"], "from 0 to 1"),
        (["alpha=1/0"], "from 0 to 1"),
        (["algo=sarsa", "eps=0.1"], "Did you mean epsilon?"),
        (["size=7"], "Did you mean env.size?"),
        (["env=FrozenLake-v1", "is_slippery=false"], "env.is_slippery="),
        (["env=my_env.py:make"], "env=MODULE:ID"),
        (["out=/proc/results"], "Cannot write to out=/proc/results"),
    ],
)
def test_a_slip_gets_advice_that_fits(arguments, advice, capsys):
    assert main(arguments) == 2
    assert advice in capsys.readouterr().err


def test_an_environment_in_place_of_its_factory():
    with pytest.raises(rlbench.InputError, match=r"lambda: gymnasium\.make"):
        rlbench.sweep(env=gymnasium.make("FrozenLake-v1"))


def test_the_optimal_line_takes_no_detour_into_the_time_limit():
    result = rlbench.sweep(
        "env.is_slippery=false", algo="q_learning", env="FrozenLake-v1", gamma=1, seeds=1
    )
    assert list(result.truth.query("label == 'optimal'")["value"]) == pytest.approx([1, 1])


def test_an_mdp_that_never_terminates_has_short_episodes_by_default(tmp_path):
    loop = tmp_path / "loop.csv"
    loop.write_text("state,action,next_state,probability,reward,terminated\ns,stay,s,1,1,false\n")
    result = rlbench.sweep(algo="q_learning", env=loop, gamma=0.9, seeds=2)
    assert result.runs.mean_episode_length.tolist() == [1000, 1000]
    assert result.values.value.tolist() == pytest.approx([10])


def test_the_table_says_what_its_means_leave_out():
    assert "mean: over the episodes after burn_in" in repr(rlbench.sweep(burn_in=10, seeds=2))


@pytest.mark.parametrize(
    ("overrides", "keys", "advice"),
    [
        ([{"algo": "td0"}], {}, "Give keys by name"),
        ([], {"arms": {"algo": "td0"}}, "a list of dicts"),
        ([], {"seeds": range(3)}, "use seed="),
        ([], {"env": pd.DataFrame({"state": ["A"]})}, "Save it as a CSV"),
        ([], {"policy": len}, "must be a name"),
    ],
)
def test_a_slip_in_python_gets_advice_that_fits(overrides, keys, advice):
    with pytest.raises(rlbench.InputError, match=advice):
        rlbench.sweep(*overrides, **keys)


def test_keywords_may_be_spelled_as_on_the_command_line():
    settings = rlbench.sweep(algo="td0,mc", alpha="0.2", seeds=1).settings
    assert settings[["algo", "alpha"]].to_numpy().tolist() == [["td0", 0.2], ["mc", 0.2]]


def test_a_result_can_be_pickled():
    result = rlbench.sweep(seeds=2)
    copy = pickle.loads(pickle.dumps(result))
    pd.testing.assert_frame_equal(copy.history, result.history)
    assert repr(copy) == repr(result)


def test_a_notebook_can_complete_the_names():
    assert {"sweep", "load", "compare"} <= set(dir(rlbench))


def test_a_policy_may_lie_in_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "right.csv").write_text("state,action,probability\nA,right,1\n")
    result = rlbench.sweep("env.size=1", policy="~/right.csv", seeds=1)
    assert list(result.values["exact"]) == [1]


def test_the_console_script_finds_a_module_in_the_working_folder(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import gymnasium\ngymnasium.register('Mine-v0', 'gymnasium.envs.toy_text:FrozenLakeEnv')\n"
    )
    script = [sys.executable, "-P", "-c", "from rlbench.cli.main import run; run()"]
    done = subprocess.run(
        [*script, "env=mine:Mine-v0", "--cfg", "job"],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


def test_verify_explains_a_reset_written_for_gymnasium():
    def learn(Q, env, alpha, gamma):
        _state, _info = env.reset()

    assert "write s = env.reset()" in repr(rlbench.verify(learn, against="sarsa"))
