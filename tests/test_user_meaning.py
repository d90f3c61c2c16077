"""A user's function is scored as what it is in Python."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import rlbench
from rlbench import InputError
from rlbench.cli.main import main
from rlbench.families.tabular.user import trial
from rlbench.sources import ROOT

SMALL = {"seeds": 3, "episodes": 8}
HEAD = "def learn(V, states, actions, rewards, terminated, alpha, gamma):\n"
TD = """\
def learn(V, states, actions, rewards, terminated, {arguments}):
    for t in range(len(rewards)):
        ends = terminated and t == len(rewards) - 1
        target = rewards[t] + (0.0 if ends else {gamma} * V[states[t + 1]])
        V[states[t]] += {alpha} * (target - V[states[t]])
"""
Q_LEARNING = """\
import numpy as np
def learn(Q, env, alpha, gamma, {arguments}):
    s, done = env.reset(), False
    while not done:
        a = {choice}
        s_next, r, terminated, truncated = env.step(a)
        Q[s, a] += alpha * (r + (0.0 if terminated else gamma * Q[s_next].max()) - Q[s, a])
        s, done = s_next, terminated or truncated
"""
DOUBLE_Q = """\
def learn(Q, env, Q1, Q2, alpha, gamma):
    s, done = env.reset(), False
    while not done:
        a = env.epsilon_greedy(Q1 + Q2, s)
        s_next, r, terminated, truncated = env.step(a)
        A, B = (Q1, Q2) if env.random() < 0.5 else (Q2, Q1)
        rest = 0.0 if terminated else gamma * B[s_next, env.greedy(A, s_next)]
        A[s, a] += alpha * (r + rest - A[s, a])
        s, done = s_next, terminated or truncated
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(text, name="mine.py"):
    Path(name).write_text(text)
    return f"{name}:learn"


def scores(algo, **keys):
    runs = rlbench.sweep(algo=algo, **(SMALL | keys)).runs
    assert set(runs.status) == {"ok"}
    return runs.loc[:, "status":]


def in_python(algo, **keys):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rlbench.families.tabular.user.algorithm.IS_COMPILING", False)
        return scores(algo, **keys)


def reasons(caplog):
    return [line for line in caplog.messages if "plain Python" in line]


@pytest.mark.parametrize(
    "body",
    [
        "G = [0] * 2; G[0] = 0.5 + rewards[-1]; V[states[0]] = G[0]",
        "for t in range(len(rewards)): V[states[t]] += alpha * 2 ** -t",
        "V[states[0]] = (len(rewards) * 10**18 * 100) / 1e21",
        # Only in the first episode, which the last table has forgotten.
        "G = [0]; G[0] = 0.25; V[:] = G[0] if V[1] == 0.5 else 1.0",
    ],
    ids=["whole-number list", "negative power", "overflow", "forgotten"],
)
def test_where_compiling_changes_the_meaning_python_is_right(body, caplog):
    algo = write(f"{HEAD}    {body}\n")
    keys = {"alpha": [0.1, 0.2], "init": 0.5}
    assert_frame_equal(scores(algo, **keys), in_python(algo, **keys))
    [reason] = reasons(caplog)
    assert "other results than in Python" in reason and "\n" not in reason


def test_an_unassigned_variable_is_an_error():
    algo = write(f"{HEAD}    if not terminated: G = V[states[-1]]\n    V[states[0]] = G + 1\n")
    result = rlbench.sweep(algo=algo, **SMALL)
    assert set(result.runs.status) == {"failed"}
    [error] = result.manifest["settings"][0]["errors"]
    assert "line 3 (`V[states[0]] = G + 1`): UnboundLocalError" in error


def test_a_time_limit_is_tried_even_if_it_is_seldom_reached(caplog):
    algo = write(f"{HEAD}    G = [0]\n    if not terminated: G[0] = 0.5\n    V[:] = G[0]\n")
    assert scores(algo, max_episode_steps=100).truncated_episodes.sum() == 0
    assert len(reasons(caplog)) == 1


def test_a_control_function_is_held_to_python_at_each_value_of_a_key(caplog):
    text = Q_LEARNING.format(arguments="power=1", choice="env.epsilon_greedy(Q, s)")
    algo = write(text.replace("alpha *", "alpha * 2**power *"))
    assert_frame_equal(scores(algo, power=[0, -1]), in_python(algo, power=[0, -1]))
    assert len(reasons(caplog)) == 1


def test_compiled_runs_are_not_reused_once_a_difference_is_found(monkeypatch):
    algo = write(f"{HEAD}    V[states[0]] = 2 ** -(len(rewards) // 12)\n")
    keys = {"episodes": 1, "seeds": 40, "plot": False}
    with monkeypatch.context() as patch:
        patch.setattr(trial, "_agrees", lambda *_: True)
        compiled = scores(algo, **keys, out="out")
    right = in_python(algo, **keys)
    assert compiled.final_rms[0] == right.final_rms[0] and not compiled.equals(right)
    assert_frame_equal(scores(algo, **keys, out="out"), right)


@pytest.mark.parametrize(
    ("alpha", "gamma"), [("lr", "discount"), ("step_size", "g"), ("eta", "discount_factor")]
)
def test_other_names_get_the_keys_values(alpha, gamma, uncompiled):
    algo = write(TD.format(arguments=f"{alpha}=0.2, {gamma}=0.9", alpha=alpha, gamma=gamma))
    assert_frame_equal(scores(algo, alpha=0.05, gamma=1), scores("td0", alpha=0.05, gamma=1))
    assert_frame_equal(scores(algo), scores("td0", alpha=0.2, gamma=0.9))
    own_names = {alpha: 0.3, gamma: 0.5}
    assert_frame_equal(scores(algo, **own_names), scores("td0", alpha=0.3, gamma=0.5))
    with pytest.raises(InputError, match="Give only one"):
        scores(algo, **{gamma: 0.5, "gamma": 0.6})
    assert rlbench.verify(algo, against="td0")


@pytest.mark.parametrize("keys", [{}, {"alpha": [0.1, 0.3]}, {"lr": 0.3, "discount": [0.5, 1]}])
def test_other_names_are_rerun_as_they_ran(keys, uncompiled):
    algo = write(TD.format(arguments="lr=0.2, discount=0.9", alpha="lr", gamma="discount"))
    scores(algo, **keys, out="out", plot=False)
    assert "identical" in repr(rlbench.check("out"))


def test_two_names_for_the_step_size_are_not_shown_as_two_values(uncompiled):
    algo = write(TD.format(arguments="gamma, lr=0.2", alpha="lr", gamma="gamma"))
    with pytest.raises(InputError, match="alpha is not used"):
        scores(algo, lr=0.3, alpha=0.1)
    both = rlbench.sweep(algo=[algo, "td0"], lr=0.3, alpha=0.1, **SMALL).settings
    assert both[["lr", "alpha"]].fillna(0).values.tolist() == [[0.3, 0], [0, 0.1]]


def test_a_function_without_gamma_is_told_what_it_is_scored_at(uncompiled, caplog):
    scores(write(TD.format(arguments="alpha, fade=0.9", alpha="alpha", gamma="fade")))
    assert "takes no gamma, and is scored at gamma=1." in caplog.text


def test_a_file_may_lie_among_installed_packages(uncompiled):
    Path("site-packages").mkdir()
    text = TD.format(arguments="alpha, gamma", alpha="alpha", gamma="gamma")
    assert_frame_equal(scores(write(text, "site-packages/mine.py")), scores("td0"))


OWN_CHOICE = "np.random.randint(4) if env.random() < {} else env.greedy(Q, s)"


@pytest.mark.parametrize(
    "text",
    [
        Q_LEARNING.format(arguments="", choice=OWN_CHOICE.format(0.3)),
        "class Config: epsilon = 0.3\n"
        + Q_LEARNING.format(arguments="", choice=OWN_CHOICE.format("Config.epsilon")),
        f"def epsilon_greedy(Q, s, env): return {OWN_CHOICE.format(0.3)}\n"
        + Q_LEARNING.format(arguments="", choice="epsilon_greedy(Q, s, env)"),
    ],
    ids=["number", "attribute", "own helper"],
)
def test_keys_that_it_never_gets_are_not_shown_or_tuned(text, uncompiled, capsys):
    algo, small = write(text), ["seeds=2", "episodes=3", "plot=false"]
    assert main([f"algo={algo}", *small]) == 0
    header = capsys.readouterr().out.partition("\n\n")[0]
    assert "alpha=" in header and "epsilon" not in header and "lam" not in header
    assert main([f"algo={algo}", "epsilon=0.2", *small]) == 2
    assert "epsilon is not used" in capsys.readouterr().err
    rlbench.compare(*small, algo=[algo, "sarsa"], alpha=[0.1, 0.5], epsilon=[0.1, 0.2], out="out")
    tried = rlbench.load("out/tuning").settings
    assert tried.algo.value_counts().to_dict() == {algo: 2, "sarsa": 4}


@pytest.mark.parametrize(
    ("arguments", "choice"),
    [
        ("N", "env.epsilon_greedy(Q, s) if Q.min() < -9 else env.greedy(Q, s)"),
        ("", OWN_CHOICE.format("(env.epsilon(s) if Q.min() < -9 else 0.5)")),
        ("", "getattr(env, 'epsilon_greedy')(Q, s)"),
        ("eps=0.5", OWN_CHOICE.format("eps")),
    ],
)
def test_epsilon_reaches_a_function_however_it_asks(arguments, choice, uncompiled):
    algo = write(Q_LEARNING.format(arguments=arguments, choice=choice))
    runs = scores(algo, epsilon=[0.1, 0.9], seeds=1, episodes=3, alpha=0.5)
    assert runs.mean_episode_return.nunique() == 2


@pytest.mark.parametrize(
    "text",
    [
        f"{HEAD}    V = V + alpha\n",
        f"{HEAD}    V = V.copy()\n    V[states[0]] += alpha\n",
        f"{HEAD}    assert rewards.max() <= 1\n    V = V + alpha\n",
        Q_LEARNING.format(arguments="A", choice="env.epsilon_greedy(Q, s)").replace("Q[", "A["),
        DOUBLE_Q.replace("A[s, a] +=", "A = A +"),
    ],
    ids=["sum", "copy", "only this problem", "another table", "two tables"],
)
def test_a_function_that_changes_nothing_is_refused(text, uncompiled, capsys):
    assert main([f"algo={write(text)}", "episodes=3", "out=out"]) == 2
    assert "never changes" in capsys.readouterr().err
    assert not Path("out").exists()


def test_a_function_that_waits_before_it_learns_is_not_refused(uncompiled):
    head = HEAD.replace("alpha", "N")
    algo = write(f"{head}    N[0] += 1\n    if N[0] == 50: V[:] = 0.25\n")
    assert set(rlbench.sweep(algo=algo, seeds=2, episodes=50).values.value) == {0.25}


def test_two_tables_are_scored_by_their_mean(caplog):
    keys = {"env": "maximization_bias", "episodes": 30}
    found = scores(write(DOUBLE_Q), **keys)
    assert not reasons(caplog)
    written = write(DOUBLE_Q + "    Q[:] = (Q1 + Q2) / 2\n", "written.py")
    assert_frame_equal(found, in_python(written, **keys))
    assert_frame_equal(found, in_python("mine.py:learn", **keys))


def test_a_table_that_it_writes_is_scored_as_written(uncompiled):
    result = rlbench.sweep(algo=write(DOUBLE_Q + "    Q[:] = 7\n"), seeds=1, episodes=2)
    assert set(result.values.value) == {7}


def test_two_state_tables_are_measured_at_every_episode(uncompiled):
    text = TD.format(arguments="V1, V2, alpha, gamma", alpha="alpha", gamma="gamma")
    algo = write(text.replace("V[", "V1[") + "    V2[:] = V1\n")
    assert_frame_equal(scores(algo), scores("td0"))


DRAWS = {
    "numpy": ("import numpy as np", "np.random.rand()"),
    "random": ("import random", "random.gauss(0, 1)"),
    "scipy": ("from scipy import stats", "stats.norm.rvs()"),
    "at import": ("import numpy as np; X = np.random.rand()", "X * np.random.rand()"),
    "torch": ("import torch", "torch.rand(1).item()"),
}


@pytest.mark.parametrize(
    "env", [{}, {"env": "MountainCar-v0", "env.bins": 2}], ids=["mdp", "stepped"]
)
@pytest.mark.parametrize("source", DRAWS)
def test_what_it_draws_depends_on_the_seed_alone(source, env, uncompiled):
    if source == "torch":
        pytest.importorskip("torch")
    top, draw = DRAWS[source]
    algo = write(f"{top}\n{HEAD}    V[:] = {draw}\n")

    def drawn(seed):
        np.random.seed()
        return rlbench.sweep(algo=algo, seed=seed, episodes=2, **env).values.value[0]

    first, second = drawn(1), drawn(2)
    assert first == drawn(1) != second
    assert drawn([1, 2]) == pytest.approx((first + second) / 2)


def test_torch_is_seeded_in_a_process_that_has_not_imported_it():
    pytest.importorskip("torch")
    algo = write(f"from torch import rand\nX = rand(1).item()\n{HEAD}    V[:] = X + rand(1).item()")
    command = [sys.executable, "-m", "rlbench", f"algo={algo}", "seeds=2", "episodes=1"]
    command += ["backend=loky", "n_jobs=2", "out=out", "plot=false"]
    variables = os.environ | {"PYTHONPATH": str(ROOT), "NUMBA_DISABLE_JIT": "1"}
    subprocess.run(command, env=variables, check=True, capture_output=True)
    assert_frame_equal(
        rlbench.load("out").runs.loc[:, "status":], scores(algo, seeds=2, episodes=1)
    )
