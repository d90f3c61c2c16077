"""A user's own function runs as a built-in one does."""

import json
import pickle
import random
import subprocess
import sys
import textwrap
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import rlbench
from rlbench.cli.main import main
from rlbench.families.tabular.user.algorithm import load_algorithm
from rlbench.helpers import max_value, step_size

ROOT = Path(__file__).parent.parent
EPISODES = ROOT / "tests" / "data" / "episodes.csv"
SMALL = {"seeds": 3, "episodes": 6}
HEAD = "def learn(V, states, actions, rewards, terminated, alpha, gamma):\n"
TD = f"""\
{HEAD}\
    for t in range(len(rewards)):
        ends = terminated and t == len(rewards) - 1
        target = rewards[t] + (0.0 if ends else gamma * V[states[t + 1]])
        V[states[t]] += alpha * (target - V[states[t]])
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text, name="mine.py"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(textwrap.dedent(text))
        return f"{name}:learn"

    return write


def values(algo, **keys):
    result = rlbench.sweep(algo=algo, **(SMALL | keys))
    assert not errors_of(result)
    return result.values.value.to_numpy()


def errors_of(result):
    return [error for entry in result.manifest["settings"] for error in entry.get("errors", ())]


def failure(algo, **keys):
    result = rlbench.sweep(algo=algo, **(SMALL | {"seeds": 1} | keys))
    assert set(result.runs.status) == {"failed"}
    return errors_of(result)[0]


def q_learning(Q, env, alpha, *, gamma, bonus=0.0):
    s = env.reset()
    while True:
        a = env.epsilon_greedy(Q, s)
        s_next, r, terminated, truncated = env.step(a)
        target = r + bonus + (0.0 if terminated else gamma * max_value(Q, s_next))
        Q[s, a] += step_size(alpha, s, a) * (target - Q[s, a])
        if terminated or truncated:
            return Q
        s = s_next


def test_a_file_runs_compiled_beside_a_built_in(write, caplog):
    algo = write(TD)
    assert main(["-m", f"algo={algo},td0", "alpha=0.1,0.2", "seeds=5", "out=o", "plot=false"]) == 0
    runs = rlbench.load("o").runs
    assert runs[runs.algo == algo].final_rms.tolist() == runs[runs.algo == "td0"].final_rms.tolist()
    assert json.loads(Path("o/manifest.json").read_text())["settings"][0]["config"]["algo"] == algo
    assert "plain Python" not in caplog.text


def test_a_function_has_keys_of_its_own_and_a_name_of_its_own(caplog):
    result = rlbench.sweep(algo=[q_learning, "q_learning"], bonus=[0, 1], alpha="1/N", **SMALL)
    assert result.settings.algo.tolist() == ["my_q_learning", "my_q_learning", "q_learning"]
    assert result.settings.bonus.tolist()[:2] == [0, 1]
    without, with_bonus, built_in = np.split(result.values.value.to_numpy(), 3)
    assert without.tolist() == built_in.tolist() != with_bonus.tolist()
    assert "plain Python" not in caplog.text


def test_helpers_in_its_file_and_beside_it_are_compiled(write, caplog):
    write("def blend(old, new, alpha):\n    return old + alpha * (new - old)\n", "lib/tools.py")
    algo = write(
        """
        import numba
        import numpy as np
        import tools

        @numba.njit
        def tail(V, states, terminated):
            return 0.0 if terminated else V[states[-1]]

        def discounted(rewards, gamma, G):
            found = []
            for t in range(-1, -len(rewards) - 1, -1):
                G = rewards[t] + gamma * G
                found.append(G)
            return found[::-1]

        @numba.njit(cache=True)
        def learn(V, states, actions, rewards, terminated, alpha, gamma, visit="first"):
            G, first = discounted(rewards, gamma, tail(V, states, terminated)), {}
            for t in range(len(G) - 1, -1, -1):
                first[states[t]] = t
            for t, s in enumerate(states[:-1]):
                if visit == "every" or first[s] == t:
                    V[s] = tools.blend(V[s], G[t], alpha)
        """,
        "lib/mine.py",
    )
    assert values(algo).tolist() == values("mc", visit="first").tolist()
    assert "plain Python" not in caplog.text
    assert "tools" not in sys.modules


def test_what_numba_refuses_runs_as_plain_python_and_says_why(write, caplog):
    algo = write("import statistics\n" + TD + "    statistics.mean([1])\n")
    assert values(algo, alpha=[0.1, 0.2]).tolist() == values("td0", alpha=[0.1, 0.2]).tolist()
    (message,) = [line for line in caplog.messages if "plain Python" in line]
    assert "mine.py, line 7" in message and "mean" in message and "\n" not in message


@pytest.mark.parametrize("name", ["td_lambda", "glie_mc", "expected_sarsa"])
def test_a_built_in_rule_serves_as_a_users_function(name, uncompiled, monkeypatch):
    from rlbench.algorithms import control, prediction

    function = vars(control).get(name) or vars(prediction)[name]
    keys = {"env": EPISODES, "gamma": 0.9, "init": 1, "seeds": 1, "episodes": 3}
    keys |= {"alpha": "1/N"}
    keys |= {"policy": None, "epsilon": 0.2} if name == "expected_sarsa" else {}
    monkeypatch.setattr(
        "rlbench.families.tabular.algorithm.Algorithm.compiled_driver", lambda *_: None
    )
    assert values(function, **keys) == pytest.approx(values(name, **keys))


COMPILED_MISTAKES = [
    ("Q[far, 0] += 1", "IndexError"),
    ("Q[0, far] += 1", "IndexError"),
    ("Q[far, :] = 1.0", "IndexError"),
    ("Q[np.arange(2) + far] = 1.0", "IndexError"),
    ("Q[0, 0] = Q[:, np.arange(2) + far].sum()", "IndexError"),
    ("Q.ravel()[far] = 1", "IndexError"),
    ("Q[0, 0] = apply(lambda Q, i: Q[i, 0], Q, far)", "IndexError"),
    ("Q[0, 0] = max(map(lambda i: TABLE[i], [far]))", "IndexError"),
    ("Q[0, 0] = [1.0, 2.0][far]", "IndexError"),
    ("Q[0, 0] = Q[0, 1 - far]", "IndexError"),
    ("Q[0, 0] = 1 // (far - far)", "ZeroDivisionError"),
    ("env.epsilon_greedy(Q, far)", "no such state"),
    ("max_value(Q, far)", "no such state"),
    ("step_size(alpha, far, 0)", "no such state"),
    ("traces.mark(0, far, 1.0, 0)", "no such action"),
]


def test_a_compiled_mistake_points_at_its_line(write, caplog):
    cases = [f"if case == {i}: {line}" for i, (line, _) in enumerate(COMPILED_MISTAKES)]
    algo = write(
        "import numpy as np; from rlbench.helpers import *; "
        "TABLE, apply = np.ones(2), lambda f, Q, i: f(Q, i)\n"
        "def learn(Q, env, traces, alpha, case=0, far=10**12):\n    " + "\n    ".join(cases)
    )
    keys = {"case": range(len(cases)), "alpha": "1/N", "seeds": 2, "env": EPISODES}
    messages = errors_of(rlbench.sweep(algo=algo, **keys))
    for i, (message, (_, expected)) in enumerate(zip(messages, COMPILED_MISTAKES, strict=True)):
        assert f"mine.py, line {i + 3} (`{cases[i]}`)" in message and expected in message
    assert "plain Python" not in caplog.text


def test_an_index_that_numba_cannot_check_is_left_to_python(write, caplog):
    message = failure(write(f"{HEAD}    V.flat[10**12] = 1\n"))
    assert "mine.py, line 2 (`V.flat[10**12] = 1`): IndexError" in message
    assert "plain Python" in caplog.text and "use .ravel()" in caplog.text


def test_a_negative_index_counts_from_the_end(write, caplog):
    algo = write(f"{HEAD}    V[:] = (1.0, 2.0, 3.0)[len(rewards) - len(states)]\n")
    assert set(values(algo)) == {3}
    assert "plain Python" not in caplog.text


def test_a_mistake_in_plain_python_points_at_its_line(write, caplog):
    message = failure(write(f"{HEAD}    dir(V)\n    V[0] = rewards[len(rewards)]\n"))
    assert "mine.py, line 3 (`V[0] = rewards[len(rewards)]`): IndexError" in message
    assert message.endswith("one past the end of axis 0") and message in caplog.text


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Q[s][s - 10**6] = 0", "IndexError"),
        ("Q[np.array([0, -(10**6)]), 0] = 0", "IndexError"),
        ("env.epsilon_greedy(Q, -1)", "no such state"),
        ("env.greedy(Q[s], s)", "whole table"),
        ("max_value(Q, 10**6)", "no such state"),
        ("step_size(alpha, s, 9)", "no such action"),
        ("traces.mark(10**6, 0, 1.0, 0)", "no such state"),
        ("env.step(9)", "action that this state does not have"),
        ("step_size(alpha, s, 0) + alpha * Q[0, 0]", "alpha is a schedule"),
        ("step_size(alpha, s, 0) + Q[0, 0] * alpha", "alpha is a schedule"),
        ("policy[0, 0] = 1", "read-only"),
        ("raise SystemExit", "SystemExit"),
    ],
)
def test_a_misused_argument_points_at_its_line(write, uncompiled, line, expected):
    algo = write(
        f"""\
        import numpy as np
        from rlbench.helpers import max_value, step_size
        def learn(Q, env, traces, alpha, policy):
            s = env.reset()
            {line}
        """
    )
    message = failure(algo, alpha="1/N" if "step_size" in line else 0.1)
    assert "mine.py, line 5" in message and expected in message


def test_a_new_table_is_not_dropped_in_silence(write, uncompiled):
    assert "returned a new table" in failure(write(f"{HEAD}    return V + alpha\n"))


@pytest.mark.parametrize(
    ("text", "overrides", "expected"),
    [
        (TD, "algo=min.py:learn", "Did you mean mine.py?"),
        (TD, "algo=mine.py:lern", "Did you mean learn?"),
        (TD + "def other(): pass", "algo=mine.py", "name a function"),
        (TD + "  if\n", "", "mine.py, line 6"),
        ("import numpy\nimport nmupy\n", "", "line 2 (`import nmupy`): ModuleNotFoundError"),
        (TD + "import rlbench\nrlbench.sweep(algo='mine.py')", "", "__main__"),
        ("def learn(V, states, rewards, alpha, gamma): pass", "", "must start with (V, states"),
        ("def learn(V, states, rewards, actions, terminated): pass", "", "must start with"),
        ("def learn(env, Q): env.reset()", "", "must start with"),
        ("def learn(Q, env): yield", "", "without yield"),
        ("def learn(Q, env, beta): pass", "", "beta has no default"),
        ("def learn(Q, env, beta=1.0): pass", "beta=high", "must be a number"),
        ("def learn(Q, env, beta=1.0): pass", "bta=2", "Did you mean beta?"),
        ("def learn(Q, env, alpha=2): pass", "", "alpha=2 must be"),
        ("def learn(Q, env, seeds=1): pass", "", "Rename it"),
        ("def learn(Q, env, value=1): pass", "", "Rename it"),
        ("def learn(Q, env, N=5): pass", "", "is a table"),
        ("def learn(Q, env, epsilon): pass", "epsilon=1/k", "env.epsilon(s)"),
        ("def learn(Q, env):\n    import mine", "", "import mine outside the function"),
        ("import threading\nL = threading.Lock()\ndef learn(Q, env): L", "", "lock"),
        (TD, "alpha=1/N", "step_size(alpha, s)"),
    ],
)
def test_bad_input_is_refused_in_a_line(write, capsys, text, overrides, expected):
    algo = write(text)
    assert main([*overrides.split(), *[f"algo={algo}"] * ("algo=" not in overrides)]) == 2
    error = capsys.readouterr().err
    assert expected in error and error.count("\n") == 1


def test_its_defaults_win_over_the_configs(write, uncompiled):
    algo = write(TD.replace("alpha, gamma", "alpha=0.3, gamma=0.5, lr=7, loss='abs'"))
    settings = rlbench.sweep(algo=algo, gamma=0.9, **SMALL).settings
    assert settings[["alpha", "gamma", "lr", "loss"]].values.tolist() == [[0.3, 0.9, 7, "abs"]]
    preset = partial(q_learning, bonus=2.0)
    assert rlbench.sweep(algo=preset, max_episode_steps=50, **SMALL).settings.bonus.tolist() == [2]


NOISE = f"""\
import random
import numpy as np
from numpy.random import rand
{HEAD}\
    V[states[0]] += np.random.random() + random.random() + rand()
"""
STATEFUL = f"""\
import functools
import numpy as np
rng, calls = np.random.default_rng(), []
@functools.cache
def first_draw():
    return rng.random()
class Counter:
    total = 0
{HEAD}\
    calls.append(states)
    Counter.total += first_draw()
    V[states[0]] += rng.random() + np.random.default_rng().random() + Counter.total
    V[states[0]] += np.random.random() + sum(len(set(old)) for old in calls)
"""


@pytest.mark.parametrize("text", [NOISE, STATEFUL], ids=["compiled", "plain"])
def test_a_run_depends_on_its_seed_alone(write, caplog, text):
    algo = write(text)
    before = np.random.get_state()[1].tolist(), random.getstate()
    keys = {"algo": algo, "env": EPISODES if text is NOISE else "random_walk"}
    keys |= {"episodes": 3, "watch_state": "A"}
    together = rlbench.sweep(**keys, seeds=40, n_jobs=2, backend="threading").runs
    alone = rlbench.sweep(**keys, seed=[7, 31], n_jobs=1).runs
    assert_frame_equal(alone, together.iloc[[7, 31]].reset_index(drop=True))
    assert ("plain Python" in caplog.text) == (text is STATEFUL)
    assert text is STATEFUL or together.final_estimate.nunique() == 40
    assert before == (np.random.get_state()[1].tolist(), random.getstate())


def test_a_module_and_its_functions_share_their_variables(write, uncompiled):
    write("import tally.count\n", "tally/__init__.py")
    write(
        "import tally\ntotal = 0\ndef add():\n    global total\n    total += 1\n", "tally/count.py"
    )
    algo = write(f"import tally\n{HEAD}    tally.count.add()\n    V[:] = tally.count.total\n")
    assert set(values(algo)) == {SMALL["episodes"]}


def test_a_generator_with_a_fixed_seed_differs_from_run_to_run(write, uncompiled):
    algo = write(f"import numpy\nrng = numpy.random.default_rng(0)\n{HEAD}    V[:] = rng.random()")
    assert rlbench.sweep(algo=algo, **SMALL).runs.final_rms.nunique() == SMALL["seeds"]


def test_an_edit_to_the_file_or_its_import_reruns_stored_runs(write, caplog):
    caplog.set_level("INFO")
    algo = write(f"from shift import BY\n{HEAD}    V[:] = BY\n")
    for by, is_reused in ((1, False), (1, True), (2, False)):
        caplog.clear()
        write(f"BY = {by}.0\n", "shift.py")
        assert set(values(algo, out="o", plot=False)) == {by}
        assert ("Reusing" in caplog.text) == is_reused
    identity = load_algorithm(algo, "").identity
    write(Path("mine.py").read_text() + "# a comment\n")
    assert load_algorithm(algo, "").identity != identity


def test_compiled_code_follows_a_value_that_its_source_does_not_show(write, caplog):
    algo = write(f"BY = float(open('by.txt').read())\n{HEAD}    V[:] = BY\n")
    for by in (1, 2):
        write(str(by), "by.txt")
        assert set(values(algo)) == {by}
    assert "plain Python" not in caplog.text


def test_a_notebook_function_follows_its_globals_and_closure():
    cell = {"__name__": "__main__", "SCALE": np.ones(2)}
    text = """
        class Box:
            def get(self): return SCALE[0]
        def make(shift):
            def learn(Q, env): Q[:] = Box().get() + shift
            return learn
    """
    exec(textwrap.dedent(text), cell)

    def identity(shift):
        algorithm = load_algorithm(cell["make"](shift), "")
        algorithm.snapshot.copy()
        return algorithm.identity

    first = identity(0)
    assert identity(0) == first != identity(1)
    cell["SCALE"][0] = 5
    assert identity(0) != first
    assert cell["Box"]().get() == 5


def test_it_reaches_a_process_without_the_file_and_is_the_same_there(write, tmp_path):
    write("NAMES = {'a', 'b', 'c', 'd'}\ndef size(): return len(NAMES)\n", "code/lib.py")
    algo = write(f"import lib\n{HEAD}    V[:] = lib.size()\n", "code/mine.py")
    algorithm = load_algorithm(algo, algo)
    script = f"""
        import pickle, shutil, sys
        sys.path.insert(0, {str(ROOT)!r})
        from rlbench.families.tabular.user.algorithm import load_algorithm
        print(load_algorithm({algo!r}, "").identity)
        shutil.rmtree("code")
        learn, _ = pickle.load(sys.stdin.buffer).snapshot.copy()
        learn(__import__("numpy").zeros(1), *[None] * 6)
        print(learn.__globals__["lib"].size())
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    done = subprocess.run(command, input=pickle.dumps(algorithm), capture_output=True, check=True)
    assert done.stdout.decode().split() == [algorithm.identity, "4"]


def test_its_updates_are_listed(write, uncompiled):
    keys = {"env": EPISODES, "alpha": 0.5, "gamma": 0.9, "init": 1, "log_updates": True}
    expected = rlbench.sweep(algo="td0", **keys).updates.drop(columns="algo")
    assert_frame_equal(rlbench.sweep(algo=write(TD), **keys).updates.drop(columns="algo"), expected)

    vectorised = write(f"{HEAD}    target = rewards\n    V += V == V[states[0]]\n    V[:] = V\n")
    updates = rlbench.sweep(algo=vectorised, **keys | {"episodes": 1}).updates
    assert updates[["state", "before", "after"]].values.tolist()[:2] == [["A", 1, 2], ["B", 1, 2]]
    assert len(updates) == 4 and updates.target.isna().all()
