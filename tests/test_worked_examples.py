"""Updates that can be checked with a pencil."""

from pathlib import Path

import pytest

import rlbench

EPISODES = Path(__file__).parent / "data" / "episodes.csv"


def learned(overrides, env=EPISODES, **keys):
    return rlbench.sweep(*overrides.split(), env=env, **keys).values.value.tolist()


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ("algo=mc alpha=0.5", [2.022969, 2.219188, 3.310000]),
        ("algo=mc alpha=0.5 visit=first", [0.366875, 2.138375, 2.620000]),
        ("algo=mc alpha=1/N", [4.204375, 3.172750, 3.746667]),
        ("algo=batch_mc", [4.204375, 3.172750, 3.746667]),
        ("algo=mc alpha=1/N visit=first", [1.283750, 3.030333, 3.620000]),
        ("algo=td0 alpha=0.5", [0.788873, 1.577220, 3.045906]),
        ("algo=nstep_td alpha=0.5 n=2", [1.326875, 1.470649, 3.107500]),
        ("algo=lambda_return alpha=0.5 lam=0.6", [1.373575, 1.789356, 3.133704]),
        ("algo=td_lambda alpha=0.5 lam=0.6", [1.915315, 1.898468, 3.347618]),
        ("algo=td_lambda alpha=0.5 lam=0.6 trace=replacing", [1.007213, 1.851473, 3.078959]),
        ("algo=true_online_td alpha=0.5 lam=0.6", [1.379233, 1.824332, 3.144543]),
        ("algo=batch_td", [2.681936, 2.373914, 3.378841]),
    ],
)
def test_state_values_from_a_log(overrides, expected):
    assert learned(overrides, gamma=0.9, init=1) == pytest.approx(expected, abs=6e-7)


@pytest.mark.parametrize(
    ("algo", "expected"),
    [
        ("sarsa", [1.1525, -0.185, 0.475, 2.325, 0.8775, 3.5]),
        ("q_learning", [1.1525, 1.08625, 0.57625, 2.775, 1.2825, 3.5]),
    ],
)
def test_action_values_from_a_log(algo, expected):
    values = rlbench.sweep(algo=algo, env=EPISODES, alpha=0.5, gamma=0.9, init=1).values
    assert values.sort_values(["state", "action"]).value.tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("algo", "changes"), [("mc", [13, 3, 8, 3, 0]), ("td0", [10, -5, 5, 3, 0])]
)
def test_driving_home(algo, changes):
    updates = rlbench.sweep(algo=algo, env="driving_home", log_updates=True).updates
    assert updates.before.tolist() == [30, 35, 15, 10, 3]
    assert updates.error.tolist() == (updates.after - updates.before).tolist() == changes
    assert updates.target.tolist() == updates.after.tolist()
    assert updates.step.tolist() == [0, 1, 2, 3, 4]


def test_batch_methods_disagree_on_a():
    assert learned("algo=batch_mc", "ab") == pytest.approx([0, 0.75])
    assert learned("algo=batch_td", "ab") == pytest.approx([0.75, 0.75])


def test_first_visit_is_not_every_visit(tmp_path):
    log = tmp_path / "twice.csv"
    log.write_text("episode,state,reward\n1,A,1\n1,A,1\n")
    assert learned("algo=mc alpha=1/N visit=first,every", log) == [2, 1.5]


def test_updates_of_a_control_method_name_the_action():
    result = rlbench.sweep(
        algo="sarsa", env=EPISODES, alpha=0.5, gamma=0.9, init=1, log_updates=True
    )
    first = result.updates.iloc[0]
    assert (first.episode, first.step, first.state, first.action) == (1, 0, "A", "right")
    assert [first.target, first.error, first.before, first.after] == pytest.approx(
        [1.9, 0.9, 1, 1.45]
    )
    last = result.updates.groupby(["state", "action"]).after.last()
    assert last.to_dict() == result.values.set_index(["state", "action"]).value.to_dict()


def test_each_of_double_qs_tables_takes_the_mean_of_its_own_targets(tmp_path):
    file = tmp_path / "one.csv"
    file.write_text("state,action,next_state,probability,reward,terminated\ns,pull,end,1,1,true")
    assert rlbench.sweep(algo="double_q", env=file, alpha="1/N").values.value.tolist() == [1]


LOOP = "episode,state,reward,next_state,{}\n0,A,1,B,{}\n0,B,1,A,{}\n1,A,1,B,{}\n1,B,1,A,{}\n"


@pytest.mark.parametrize(
    ("column", "inside", "last", "value"),
    [
        ("terminated", "false", "false", 10),
        ("terminated", "", "true", 1.9),
        ("truncated", "false", "true", 10),
        ("Timeout", "0", "1", 10),
        ("TimeLimit.truncated", "", "True", 10),
        ("timeouts", "0", "0", 1.9),
        ("terminated,truncated", "0,0", "1,1", 1.9),
        ("terminated,truncated", "0,0", ",1", 10),
        ("note", "", "", "Say in a terminated column"),
        ("terminated", "false", "", "Say in a terminated column"),
        ("truncated", "true", "true", "line 2: truncated is true, but the episode goes on"),
        ("truncted", "false", "true", "Did you mean truncated"),
    ],
)
def test_a_logged_episode_that_was_cut_bootstraps(tmp_path, column, inside, last, value):
    (tmp_path / "log.csv").write_text(LOOP.format(column, *[inside, last] * 2))
    keys = {"algo": "batch_td", "env": tmp_path / "log.csv", "gamma": 0.9}
    if isinstance(value, str):
        with pytest.raises(rlbench.InputError, match=value):
            rlbench.sweep(**keys)
    else:
        assert rlbench.sweep(**keys).values.value[0] == pytest.approx(value)


def test_a_line_called_optimal_is_the_best_for_its_metric_and_time_limit():
    truth = rlbench.sweep(algo="sarsa", env="FrozenLake8x8-v1", seeds=1, episodes=1).truth
    lines = truth.set_index(["metric", "label"]).value
    assert lines["episode_return", "optimal"] == pytest.approx(0.913, abs=0.0005)
    assert lines["episode_return", "greedy in q*"] == pytest.approx(0.863, abs=0.0005)
    for metric in ("episode_return", "discounted_return"):
        assert lines[metric].idxmax() == "optimal"
        assert lines[metric].filter(like="ε").idxmax() == "best ε-soft"
