"""Logs without an episode column: in order, shuffled, and with no end in sight."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from problems import load

import rlbench

TWO_TRIPS = "state,action,reward,next_state,done\n" + "A,go,0,B,False\nB,go,1,C,True\n" * 2
UNCHAINED = "s,a,r,sp\n1,1,0,2\n2,1,1,1\n2,2,0,2\n"
ONE_STEP = ["td0", "batch_td", "q_learning", "expected_sarsa", "double_q", "off_policy_sarsa"]
WHOLE_EPISODES = ["mc", "batch_mc", "glie_mc"]
SEVERAL_STEPS = ["sarsa", "nstep_td", "nstep_sarsa", "td_lambda", "true_online_td"]
SEVERAL_STEPS += ["sarsa_lambda", "lambda_return", "lambda_return_sarsa"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / "steps.csv"

    def save(text):
        path.write_text(text)
        return path

    return save


def learned(env, algo, *overrides, **keys):
    return rlbench.sweep(*overrides, algo=algo, env=env, **keys).values.value.tolist()


@pytest.mark.parametrize(
    ("algo", "keys", "expected"),
    [
        ("td0", {"alpha": 0.5}, [0.225, 0.75]),
        ("sarsa", {"alpha": 0.5}, [0.225, 0.75]),
        ("q_learning", {"alpha": 0.5, "init": 2}, [1.625, 1.25]),
        ("mc", {"alpha": 0.5}, [0.675, 0.75]),
        ("batch_td", {"init": 7}, [0.9, 1]),
        ("batch_mc", {}, [0.9, 1]),
    ],
)
def test_done_splits_the_rows_into_episodes(saved, algo, keys, expected):
    assert learned(saved(TWO_TRIPS), algo, gamma=0.9, **keys) == pytest.approx(expected)


def test_rows_that_do_not_chain_teach_one_step_methods(saved):
    log = saved(UNCHAINED)
    # v1 = 0.9 v2, and v2 = 0.5 + 0.45 (v1 + v2).
    assert learned(log, "batch_td", gamma=0.9) == pytest.approx([90 / 29, 100 / 29])
    assert learned(log, "td0", gamma=0.9, alpha=0.5) == pytest.approx([0, 0.475])
    assert learned(log, "q_learning", gamma=0.9, alpha=0.5) == pytest.approx([0, 0, 0.5, 0.225])
    assert set(rlbench.sweep(algo=ONE_STEP, env=log, gamma=0.9).runs.status) == {"ok"}


@pytest.mark.parametrize("algo", WHOLE_EPISODES + SEVERAL_STEPS)
def test_other_methods_refuse_them_by_name(saved, algo):
    with pytest.raises(rlbench.InputError, match=f"algo={algo} needs the steps in .* line 3 leads"):
        learned(saved(UNCHAINED), algo)


def test_a_users_function_is_warned_of_them(saved, caplog):
    def mine(V, states, actions, rewards, terminated, gamma):
        V[states[0]] += rewards[0] + gamma

    assert learned(saved(UNCHAINED), mine, gamma=0.5) == [0.5, 2]
    assert "mine gets one step at a time" in caplog.text


def test_in_order_takes_a_jump_for_a_time_limit(saved):
    log = saved("s,r,sp,done\nA,1,B,0\nB,2,C,0\nA,4,C,0\nC,8,end,1\n")
    assert learned(log, "batch_mc", "env.in_order=true", init=100) == [(103 + 12) / 2, 102, 8]


@pytest.mark.parametrize("algo", WHOLE_EPISODES)
def test_a_stream_has_no_episodes_and_at_gamma_1_no_values(saved, algo):
    log = saved("s,a,r,sp\n" + "A,go,1,B\nB,go,1,A\n" * 2)
    with pytest.raises(rlbench.InputError, match=f"algo={algo} needs whole episodes"):
        learned(log, algo, gamma=0.9)
    with pytest.raises(rlbench.InputError, match="algo=batch_td needs a gamma below 1"):
        learned(log, "batch_td")
    assert learned(log, "batch_td", gamma=0.9) == pytest.approx([10, 10])
    assert learned(log, "nstep_td", n=2, alpha=1, gamma=0.5) == [1.875, 1.9375]


def test_a_loop_that_pays_nothing_has_values_at_gamma_1(saved):
    assert learned(saved("s,r,sp\nA,3,T\nT,0,T\n"), "batch_td") == [3, 0]


@pytest.mark.parametrize(
    ("columns", "cells", "terminates"),
    [
        ("done", "1", True),
        ("terminals,timeouts", "0,1", False),
        ("done,timeout", "1,1", False),
        ("done,TimeLimit.truncated", "1,", True),
        ("terminated,truncated", "1,1", True),
        ("done,terminated", "1,0", False),
        ("truncated", "1", False),
    ],
)
@pytest.mark.parametrize("numbered", [False, True])
def test_which_flag_wins(saved, columns, cells, terminates, numbered):
    rows = [f"episode,s,r,sp,{columns}", f"1,A,1,A,{cells}", f"2,A,1,A,{cells}"]
    log = load(saved("\n".join(row if numbered else row.partition(",")[2] for row in rows)))
    assert (log.terminated.tolist(), dict(log.lacks).get("order")) == ([terminates] * 2, None)


@pytest.mark.parametrize(
    "text",
    [
        "s,a,r,sp\nA,x,1,B\nB,x,2,T\nB,x,3,T\n",
        "S,A,R,S'\nA,x,1,B\nB,x,2,\nB,x,3,\n",
        "state,action,reward,done\nA,x,1,0\nB,x,2,1\nB,x,3,1\n",
        ",obs,actions,rewards,next_obs,dones\n0,A,x,1,B,0\n1,B,x,2,A,1\n2,B,x,3,,1\n",
        "state,s,action,a,reward,r,new_state\nA,,x,,1,,B\nB,,x,,2,,T\nB,,x,,3,,T\n",
    ],
)
def test_other_ways_to_write_the_same_steps(saved, text):
    log = load(saved(text))
    assert (log.first_step.tolist(), log.reward.tolist()) == ([0, 2, 3], [1, 2, 3])
    assert (log.states[:2], log.actions, log.terminated.all()) == (("A", "B"), ("x",), True)


ROWS = st.tuples(st.integers(0, 3), st.integers(-5, 5), st.integers(0, 3), st.booleans())


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(ROWS, min_size=1, max_size=12))
def test_any_buffer_gives_the_textbook_updates_and_model(saved, rows):
    log = saved("s,r,sp,done\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))
    V, counts, paid, moves = np.full(4, 2.0), np.zeros(4), np.zeros(4), np.zeros((4, 4))
    for s, r, s_next, done in rows:
        V[s] += 0.5 * (r + 0.9 * V[s_next] * (not done) - V[s])
        counts[s] += 1
        paid[s] += r
        moves[s, s_next] += not done
    visits = np.maximum(counts, 1)
    rewards = np.where(counts > 0, paid / visits, 2.0)  # a state that is never left keeps init
    solved = np.linalg.solve(np.eye(4) - 0.9 * moves / visits[:, None], rewards)
    values = rlbench.sweep(algo=["td0", "batch_td"], env=log, alpha=0.5, gamma=0.9, init=2).values
    expected = np.where(values.algo == "td0", *(v[values.state.astype(int)] for v in (V, solved)))
    assert values.value.tolist() == pytest.approx(expected.tolist(), abs=1e-9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("s,a,r,sp,d\nA,r,0,B,0\nB,r,1,A,1\nA,r,0,B,0", "line 1: the column 'd' .* Name it done"),
        ("s,a,s',T,R\nA,go,B,0.9,1\nA,go,A,0.1,0\nB,go,E,1,2", "'t' .* Name it probability"),
    ],
)
def test_an_unknown_column_that_would_change_the_result_is_named(tmp_path, text, message):
    (file := tmp_path / "rows.csv").write_text(text)
    with pytest.raises(rlbench.InputError, match=message):
        rlbench.sweep(algo="q_learning", env=file)
