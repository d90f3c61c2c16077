"""Dynamic programming against worked values and the exact solver, and as a user runs it."""

import logging
from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mdps import mdp_from, mdps
from problems import DATA

import rlbench
from rlbench import InputError
from rlbench.cli.main import main
from rlbench.envs.model import Mdp
from rlbench.report.planes import plane_of

SOLVERS = ["value_iteration", "policy_iteration"]


def sweep(**keys):
    if isinstance(mdp := keys.get("env"), Mdp):
        keys["env"] = rlbench.Mdp(name="own", **{f.name: getattr(mdp, f.name) for f in fields(mdp)})
    return rlbench.sweep(progress=False, n_jobs=1, **keys)


@pytest.mark.parametrize(
    ("iterations", "in_place", "expected"),
    [
        (2, False, [-1.75, -2, -2]),
        (3, False, [-2.4375, -2.9375, -3]),
        (10, False, [-6.1380, -8.3524, -8.9673]),
        (1, True, [-1, -1.25, -1.3125]),
        (10, True, [-7.8251]),
    ],
)
def test_sweeps_of_the_small_gridworld(iterations, in_place, expected):
    values = sweep(algo="policy_evaluation", iterations=iterations, in_place=in_place).values
    assert list(values["value"][: len(expected)]) == pytest.approx(expected, abs=5e-5)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(mdps(), st.sampled_from([0.0, 0.9, 1.0]), st.booleans(), st.sampled_from([1, 10_000]))
def test_every_method_reaches_the_exact_values(mdp, gamma, in_place, eval_sweeps):
    keys = {"gamma": gamma, "in_place": in_place, "eval_sweeps": eval_sweeps, "init": 3}
    result = sweep(algo=[*SOLVERS, "policy_evaluation"], env=mdp, tolerance=1e-12, **keys)
    np.testing.assert_allclose(result.values["value"], result.values["exact"], atol=1e-9)
    assert not result.runs["unconverged"].any() and result.runs["greedy_optimal"][:2].all()


def test_synchronous_value_iteration_is_backward_induction_and_contracts():
    keys = {"algo": "value_iteration", "env": "river_swim", "in_place": False}
    result = sweep(iterations=9, **keys)
    horizon = sweep(**keys, **{"env.horizon": 9}).values
    first = horizon[horizon["state"].str.endswith("@0")]
    np.testing.assert_allclose(result.values["value"], first["exact"], rtol=1e-12)
    errors = result.history["max_error"].to_numpy()
    assert len(errors) == 9 and (errors[1:] <= 0.95 * errors[:-1] * (1 + 1e-12)).all()


def test_curves_end_where_each_run_does_and_have_no_intervals():
    result = sweep(algo=SOLVERS, env=DATA / "mdp.csv", watch_state="worn", gamma=0.9)
    last = result.curves.groupby("algo", sort=False)["iteration"].max()
    assert list(last) == list(result.runs["total_iterations"]) and last.iloc[0] > 100
    assert list(result.runs["final_estimate"]) == pytest.approx([23.119266] * 2, abs=1e-6)
    assert result.summary["ci_low"].isna().all() and result.curves["ci_low"].isna().all()
    every = sweep(algo=SOLVERS[0], env=DATA / "mdp.csv", gamma=0.9, record_every=1)
    assert every.runs["mean_max_error"][0] == pytest.approx(every.history["max_error"].mean())


def test_ties_do_not_make_policy_iteration_cycle():
    """In a fair game every stake ties, and only the error of evaluation tells them apart."""
    keys = {"env": "gambler", "env.heads": 0.5, "env.goal": 30, "tolerance": [0, 1e-8, 1e-3]}
    runs = sweep(algo="policy_iteration", iterations=200, **keys).runs
    assert not runs["unconverged"].any() and runs["total_iterations"].max() < 20


def test_a_looping_policy_is_refused_at_gamma_one(tmp_path):
    south = tmp_path / "south.csv"
    south.write_text("state,action,probability\n" + "".join(f"{s},0,1\n" for s in range(500)))
    for algo in ("policy_evaluation", "policy_iteration"):
        with pytest.raises(InputError, match="policy loops for ever through state"):
            sweep(algo=algo, env="Taxi-v4", gamma=1, policy=south)
    result = sweep(algo="value_iteration", env="Taxi-v4", gamma=1)
    regret = result.history["greedy_regret"]
    assert np.isnan(regret.iloc[0]) and regret.iloc[-1] == result.runs["final_max_error"][0] == 0


def test_a_loop_that_no_episode_reaches_is_left_out():
    mdp = mdp_from([("A", "go", "end", 1, 2, True), ("B", "go", "B", 1, 1, False)])
    result = sweep(algo=[*SOLVERS, "policy_evaluation"], env=mdp, gamma=1)
    np.testing.assert_array_equal(result.values["value"], [2, np.nan] * 3)
    assert not result.runs["unconverged"].any()


def test_stopping_at_the_cap_is_reported(caplog):
    with caplog.at_level(logging.WARNING):
        result = sweep(algo="value_iteration", env="gridworld", iterations=[5, 1000])
    assert list(result.runs["unconverged"]) == [1, 0]
    assert caplog.text.count("has not converged after iterations=5") == 1
    assert "unconverged" in str(result)


def test_updates_replay_policy_iteration():
    result = sweep(algo="policy_iteration", env="small_gridworld", log_updates=True)
    updates = result.updates
    of_v, of_policy = (updates[updates["table"] == name] for name in ("V", "policy"))
    assert list(of_v["after"][:3]) == [-1, -1.25, -1.3125]
    runs = result.runs.iloc[0]
    assert len(of_v) == 14 * (runs["total_sweeps"] - runs["total_iterations"])
    final = result.values.groupby("state")["exact"].max()
    assert of_v.groupby("state")["error"].sum().to_dict() == pytest.approx(final.to_dict())
    chosen = of_policy.query("state == 'r0c1' and after == 1")
    assert chosen[["iteration", "action", "before"]].values.tolist() == [[1, "left", 0.25]]
    assert result.policy()("r0c1") == "left"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"env": "CartPole-v1"}, "needs a fixed table of transitions, and CartPole-v1 has none"),
        ({"env": "ab"}, "needs a fixed table of transitions, and ab has none"),
        ({"env": "river_swim", "gamma": 1}, "a policy can gain by looping"),
        ({"iterations": 0}, "iterations=0 must be a whole number"),
        ({"policy": "uniform"}, "policy is not used by value_iteration"),
    ],
)
def test_refusals(keys, message):
    with pytest.raises(InputError, match=message):
        sweep(algo="value_iteration", **keys)


def test_the_command_draws_maps_and_check_repeats_it(tmp_path, capsys):
    words = ["-m", f"algo={','.join(SOLVERS)}", "env=access_control", "log_updates=true"]
    assert main([*words, "gamma=0.5", f"out={tmp_path}/out"]) == 0
    shown = capsys.readouterr().out
    assert "iteration  step" in shown and "±" not in shown and "% [" not in shown
    maps = rlbench.load(tmp_path / "out").plot("values").axes
    assert sum(axes.get_ylabel() == "Free" for axes in maps) == 6
    assert main(["check", f"{tmp_path}/out"]) == 0


def test_only_states_named_alike_by_two_numbers_make_a_plane():
    assert plane_of(["x1_y10", "x2_y10", "x1_y2"]).cells["x2_y10"] == (1, 1)
    for states in (["x1_y1", "a1_b2"], ["C@1"], ["1", "2"], [f"x{k}_y{k}" for k in range(9)]):
        assert plane_of(states) is None
