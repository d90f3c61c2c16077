"""A table that goes in as `init`, and each run's table as it comes out."""

from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from problems import DATA, load

import rlbench
from rlbench import InputError
from rlbench.analysis.experiment import find_experiment
from rlbench.analysis.stored import write_tables
from rlbench.cli.main import main
from rlbench.envs.initial_values import initial_values
from rlbench.run import limits

EXAM = "s,a,r,sp,done\nA,right,1,B,0\nB,right,2,T,1\n"
TABLE = "state,action,value\nA,right,1\nB,right,2\nB,left,6\nT,left,0\nC,left,0\n"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "exam.csv").write_text(EXAM)
    (tmp_path / "début (1).csv").write_text(TABLE)


@pytest.mark.parametrize(
    "init",
    [
        "début (1).csv",
        {("A", "right"): 1, ("B", "right"): np.float32(2), ("B", "left"): 6},
        {"A": {"right": 1}, "B": {"right": 2, "left": 6}},
        pd.Series({("A", "right"): 1, ("B", "right"): 2, ("B", "left"): 6}),
    ],
)
def test_an_exam_counts_the_action_that_was_never_taken(init, caplog):
    keys = {"algo": ["q_learning", "sarsa"], "alpha": 0.5, "gamma": 0.5, "log_updates": True}
    result = rlbench.sweep(env="exam.csv", init=init, **keys)
    updates = result.updates[["before", "target", "after"]].to_numpy().tolist()
    assert updates == [[1, 4, 2.5], [2, 2, 2], [1, 2, 1.5], [2, 2, 2]]
    assert result.values.value[:4].tolist() == [2.5, 0, 2, 6]
    assert caplog.text.count("never takes 'left'") == 1


def test_values_of_states_hold_for_each_action_table_and_step():
    first = {"init": {"A": 3, "C": -1}, "alpha": 0, "seeds": 1, "episodes": 1, "env": "ring"}
    assert rlbench.sweep(algo="td0", **first).values.value.tolist() == [3, 0, -1]
    assert rlbench.sweep(algo="double_q", **first).values.value.tolist() == [3, 3, 0, 0, -1, -1]
    assert rlbench.sweep("env.horizon=2", **first).values.value.tolist() == [3, 0, -1] * 2


def test_a_dict_of_arrays_by_observation():
    Q = defaultdict(lambda: np.zeros(2), {(14, 10, False): np.array([0.5, -0.5])})
    keys = {"algo": "q_learning", "env": "Blackjack-v1", "alpha": 0, "episodes": 1, "seeds": 1}
    for init in (Q, {((14, 10, 0), 0): 0.5, ((14, 10, 0), 1): -0.5}):
        rows = rlbench.sweep(init=init, **keys).values.query("value != 0")
        found = rows[["state", "action", "value"]].to_numpy().tolist()
        assert found == [["14_10_0", "0", 0.5], ["14_10_0", "1", -0.5]]


PAIRS = [("fresh", "work"), ("fresh", "rest"), ("worn", "work"), ("worn", "rest"), ("worn", "sell")]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.dictionaries(st.sampled_from(PAIRS), st.floats(-1e6, 1e6), min_size=1))
def test_any_table_lands_on_its_entries(tmp_path_factory, values):
    mdp, file = load(DATA / "mdp.csv"), tmp_path_factory.mktemp("init") / "q.csv"
    file.write_text("s,a,q\n" + "".join(f"{s},{a},{v:.17e}\n" for (s, a), v in values.items()))
    Q = initial_values(file, mdp, by_action=True)[1]
    for s, a in np.argwhere(mdp.legal):
        assert Q[s, a] == values.get((mdp.states[s], mdp.actions[mdp.action_ids[s, a]]), 0)


def test_a_changed_file_is_seen_by_reuse_and_by_check(tmp_path):
    command = ["-m", "algo=q_learning", "env=exam.csv", "init=début (1).csv,2", "alpha=0"]
    assert main([*command, "out=o", "plot=false"]) == main(["check", "o"]) == 0
    assert rlbench.load("o").values.value.tolist() == [1, 0, 2, 6, 2, 2]
    (tmp_path / "début (1).csv").write_text(TABLE.replace("6", "7"))
    assert main(["check", "o"]) == 1
    assert main([*command, "out=o", "plot=false"]) == 0
    assert rlbench.load("o").values.value.tolist() == [1, 0, 2, 7, 2, 2]


def test_dicts_are_swept_stored_checked_and_tuned():
    long = dict.fromkeys("ABCDE", 1 / 3)
    keys = {"init": [long, long | {"E": 0.3}, {"C": 1}, 0.5], "seeds": 6, "episodes": 3}
    for _ in range(2):
        names = rlbench.sweep(**keys, out="o").values.init.unique().tolist()
    assert names[2:] == ["{C:1}", 0.5] and len(names) == 4 and len(names[0]) < 60
    assert rlbench.check("o", exact=True)
    exact = {state: k / 6 for k, state in enumerate("ABCDE", 1)}
    found = rlbench.compare(algo=["td0", "mc"], **keys | {"init": [{"C": 9}, exact]}, out="c")
    assert found.scores["mean"].max() < 0.2


@pytest.mark.parametrize(
    ("algo", "init", "message"),
    [
        ("sarsa", "state,value\nworn,1\nfrseh,2\n", "line 3: there is no state 'frseh'. Did you"),
        ("sarsa", "state,action,value\nfresh,sell,1\n", "line 2: state 'fresh' has no action"),
        ("sarsa", "state,value\nworn,1\n\nworn,2\n", "line 4: state 'worn' already has"),
        ("sarsa", "state,value\nworn,1e13\n", "line 2: value '1e13' is not between"),
        ("sarsa", "state,action\nworn,sell\n", "line 1: there is no value column"),
        ("td0", "state,action,value\nworn,sell,1\n", "line 2: a prediction method learns V"),
        ("sarsa", {("worn", "sel"): 1}, "init: state 'worn' has no action 'sel'"),
        ("sarsa", {"worn": "high"}, "the value of 'worn' must be a number"),
        ("sarsa", {"worn": np.nan}, "the value of 'worn' must be a number"),
        ("sarsa", {"worn": [1, 2]}, "has 2 values, and needs one for each action"),
        ("sarsa", {}, "empty table"),
    ],
)
def test_wrong_tables(tmp_path, algo, init, message):
    if isinstance(init, str):
        (tmp_path / "t.csv").write_text(init)
        init, message = "t.csv", f"t.csv, {message}"
    with pytest.raises(InputError, match=message):
        rlbench.sweep(algo=algo, env=DATA / "mdp.csv", init=init)


def test_a_missing_file_is_named_and_a_terminal_value_is_not_dropped_in_silence(caplog):
    with pytest.raises(InputError, match=r"init=exan.csv must be a number, or a CSV.*exam.csv\?"):
        rlbench.sweep(init="exan.csv")
    assert rlbench.sweep(env="exam.csv", init={"T": 5}, alpha=1).values.value.tolist() == [1, 2]
    assert "no episode goes on from 'T'" in caplog.text


def test_each_runs_table_is_that_of_its_seed_alone():
    keys = {"algo": ["td0", "q_learning"], "env": "ring", "episodes": 20, "plot": False}
    rlbench.sweep(**keys, seed=[1, 3], out="o")
    result = rlbench.sweep(**keys, seeds=5, out="o")
    table = pd.read_csv("o/run_values.csv")
    assert result.run_values.equals(rlbench.sweep(**keys, seeds=5).run_values)
    alone = rlbench.sweep(**keys, seed=3).values
    pd.testing.assert_frame_equal(
        result.run_values.query("seed == 3").drop(columns="seed").reset_index(drop=True),
        alone.loc[:, :"exact"],
    )
    means = table.groupby(["algo", "state", "action"], dropna=False, sort=False).value.mean()
    assert means.tolist() == pytest.approx(result.values.value.tolist())


def test_an_experiments_stored_tables_leave_them_out(tmp_path):
    experiment = find_experiment("ab_batch")
    write_tables(experiment, tables := experiment.run({"raw": [True]}), tmp_path)
    assert tables.has("run_values") and (tmp_path / "values.csv").exists()
    assert not (tmp_path / "run_values.csv").exists()


def test_a_large_sweep_keeps_only_the_means(monkeypatch):
    monkeypatch.setattr(limits, "MAX_RUN_VALUES", 10)
    assert len(rlbench.sweep(seeds=2).run_values) == 10
    for result in (rlbench.sweep(seeds=3), rlbench.sweep(seeds=2, raw=False)):
        with pytest.raises(InputError, match="seed=N"):
            result.run_values  # noqa: B018


def test_states_with_names_also_go_by_their_numbers():
    keys = {"env": "random_walk", "episodes": 0, "seeds": 1}
    values = rlbench.sweep(algo="td0", init=dict(enumerate([1, 2, 3, 4, 5])), **keys).values
    assert dict(zip(values["state"], values["value"], strict=True)) == {
        "A": 1,
        "B": 2,
        "C": 3,
        "D": 4,
        "E": 5,
    }
    keys = {"algo": "q_learning", "alpha": 0, "steps": 1, "seeds": 1}
    for init in ({1: [0, 7, 0, 0]}, {(1, 1): 7}, {1: {1: 7}}):
        rows = rlbench.sweep(init=init, **keys).values.query("value != 0")
        assert rows[["state", "action", "value"]].to_numpy().tolist() == [["r0c1", "right", 7]]
