"""Runs of a user's code are reused only while that code still gives them."""

import importlib
import os
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
from sweeping import tables

import rlbench
from rlbench.families.tabular.runner import TabularRunner

HEAD = "def learn(V, states, actions, rewards, terminated):\n"
PAYING = """
import gymnasium
class Paying(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {{}}
    def step(self, action):
        return 1, {prize}, True, False, {{}}
gymnasium.registry.pop("Paying-v0", None)
gymnasium.register("Paying-v0", "paying:Paying")
"""
# Where a number is kept, and the top of a file with the expression that then gives it.
WAYS = {
    "data file": ("prize.txt", "", "float(open('prize.txt').read())"),
    "data file at import": ("prize.txt", "PRIZE = float(open('prize.txt').read())", "PRIZE"),
    "variable": ("", "import os", "float(os.environ['PRIZE'])"),
    "variable at import": ("", "import os; PRIZE = float(os.environ['PRIZE'])", "PRIZE"),
    "importlib": ("far.py", "import importlib; far = importlib.import_module('far')", "far.PRIZE"),
    "late importlib": ("far.py", "import importlib", "importlib.import_module('far').PRIZE"),
    "namespace package": ("space/inner/far.py", "import space.inner.far", "space.inner.far.PRIZE"),
    "__init__": ("pack/__init__.py", "import pack.part", "pack.PRIZE"),
    "library": ("site-packages/library.py", "import library", "library.PRIZE"),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PRIZE", "")
    for place in (tmp_path, tmp_path / "site-packages"):
        place.mkdir(exist_ok=True)
        monkeypatch.syspath_prepend(place)
    write("pack/part.py", "")
    with new_process():
        yield tmp_path


@pytest.fixture
def computed(monkeypatch):
    """Counts the runs made in this process, by seed."""
    counts, run = Counter(), TabularRunner.run

    def counting(runner, seeds, raw):
        counts.update(seeds.tolist())
        return run(runner, seeds, raw)

    monkeypatch.setattr(TabularRunner, "run", counting)
    return counts


@contextmanager
def new_process():
    """Forgets the test's modules afterwards, as the end of a command does."""
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for name in list(sys.modules):
            if name.partition(".")[0] in ("paying", "far", "space", "pack", "library"):
                del sys.modules[name]


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def set_prize(way, prize):
    if file := WAYS[way][0]:
        write(file, f"PRIZE = {prize}.0" if file.endswith(".py") else str(prize))
    else:
        os.environ["PRIZE"] = str(prize)


def user_of(way, part):
    """The keys of a sweep whose values are all the prize."""
    _, top, prize = WAYS[way]
    if part == "algo":
        write("mine.py", f"{top}\n{HEAD}    V[:] = {prize}\n")
        return {"algo": "mine.py:learn"}
    write("paying.py", top + PAYING.format(prize=prize))
    return {"algo": "td0", "env": "paying:Paying-v0", "alpha": 1}


def prize_of(**keys):
    with new_process():
        result = rlbench.sweep(**{"seeds": 3, "episodes": 2, "out": "out", "plot": False} | keys)
    assert set(result.runs.status) == {"ok"}
    return result.values.value[0]


@pytest.mark.parametrize("part", ["algo", "env"])
@pytest.mark.parametrize("way", WAYS)
def test_a_change_to_anything_that_it_reads_is_seen(way, part, computed, uncompiled):
    keys = user_of(way, part)
    set_prize(way, 1)
    assert prize_of(**keys) == 1
    computed.clear()
    assert prize_of(**keys) == 1
    assert computed == {0: 1}
    set_prize(way, 2)
    assert prize_of(**keys, seeds=5) == 2  # and not the mean of old and new
    assert rlbench.load("out/.rlbench/previous").values.value[0] == 1


@pytest.mark.parametrize("way", ["library", "namespace package"])
def test_the_compile_cache_keeps_no_old_constant(way, caplog):
    keys = user_of(way, "algo")
    set_prize(way, 1)
    assert prize_of(**keys) == 1
    set_prize(way, 2)
    assert prize_of(**keys, out="new") == 2
    with new_process():
        assert not rlbench.check("out")
    assert "plain Python" not in caplog.text


def test_growing_a_sweep_reruns_one_run_of_each_setting(computed, uncompiled):
    write("mine.py", HEAD.replace("):", ", alpha):") + "    V[states[0]] += alpha * len(states)")
    keys = {"algo": ["mine.py:learn", "td0"], "alpha": [0.1, 0.2]}
    prize_of(**keys)
    computed.clear()
    prize_of(**keys, seeds=4)
    assert computed == {0: 2, 3: 4}
    prize_of(**keys, seeds=4, out="fresh")
    assert tables("out") == tables("fresh")
    assert not Path("out/.rlbench/previous").exists()


def test_a_file_that_changed_during_a_sweep_leaves_no_old_runs(monkeypatch, uncompiled):
    keys, run = user_of("data file", "algo"), TabularRunner.run
    set_prize("data file", 1)

    def editing(runner, seeds, raw):
        block = run(runner, seeds, raw)
        set_prize("data file", 2 if len(seeds) else 1)
        return block

    with monkeypatch.context() as patch:
        patch.setattr(TabularRunner, "run", editing)
        assert 1 < prize_of(**keys, seeds=300, n_jobs=1) < 2
    assert prize_of(**keys, seeds=300) == 2


@pytest.mark.parametrize("algo", ["td0", "mine.py:learn"])
def test_overwrite_computes_everything(algo, computed, uncompiled):
    write("mine.py", f"{HEAD}    V[:] = 1\n")
    prize_of(algo=algo)
    computed.clear()
    prize_of(algo=algo, overwrite=True)
    assert computed == {0: 1, 1: 1, 2: 1}
    assert not Path("out/.rlbench/previous").exists()  # the same numbers again


def test_overwrite_keeps_results_that_differ_only_after_the_first_seed(uncompiled):
    prize = "float(open('prize.txt').read())"
    text = f"import random\n{HEAD}    V[:] = 1 if random.random() < 0.5 else {prize}\n"
    write("mine.py", text)
    set_prize("data file", 1)
    keys = {"algo": "mine.py:learn", "episodes": 1, "seeds": 20}
    assert prize_of(**keys) == 1
    set_prize("data file", 2)
    assert prize_of(**keys, overwrite=True) > 1
    old, new = (rlbench.load(each).runs.final_rms for each in ("out/.rlbench/previous", "out"))
    assert old[0] == new[0] and not old.equals(new)


def test_a_comparison_tunes_again_after_a_change(uncompiled):
    write(
        "mine.py",
        HEAD.replace("):", ", guess=0.0):") + "    V[:] = guess * float(open('prize.txt').read())",
    )
    keys = {"algo": ["mine.py:learn", "td0"], "guess": [0.25, 0.5], "seeds": 3, "episodes": 3}
    for prize, best in ((1, 0.5), (2, 0.25)):
        set_prize("data file", prize)
        rlbench.compare(**keys, out="out", plot=False)
        assert rlbench.load("out").settings.guess[0] == best


def test_a_network_on_a_users_environment_is_tested_too(caplog):
    pytest.importorskip("torch")
    caplog.set_level("INFO")
    keys = user_of("data file", "env") | {"algo": "dqn", "steps": 40, "eval_episodes": 1}
    del keys["alpha"]
    for prize, is_reused in ((1, False), (1, True), (2, False)):
        set_prize("data file", prize)
        caplog.clear()
        with new_process():
            runs = rlbench.sweep(**keys, seeds=3, out="out", plot=False).runs
        assert set(runs.final_eval_return) == {prize}
        assert ("Reusing 3" in caplog.text) == is_reused


def test_a_dask_worker_keeps_nothing_from_an_earlier_sweep(uncompiled, caplog):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    local["env"] = {"NUMBA_DISABLE_JIT": "1"}  # only to save time
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        where = {"backend": "dask", "address": cluster.scheduler_address}
        for way, part in (
            ("data file at import", "env"),
            ("late importlib", "env"),
            ("late importlib", "algo"),
            ("library", "algo"),
            ("library", "env"),
        ):
            keys = user_of(way, part) | where | {"out": f"{way} {part}"}
            for prize in (1, 20):
                set_prize(way, prize)
                assert prize_of(**keys) == prize, (way, part)
        assert "on a worker" not in caplog.text

        os.environ["PRIZE"] = "5"  # which the worker, being older, does not have
        for part in ("algo", "env"):
            caplog.clear()
            rlbench.sweep(**user_of("variable", part), **where, seeds=1, episodes=1)
            assert "other results on a worker than here" in caplog.text


def test_local_workers_see_a_new_variable():
    keys = user_of("variable", "env") | {"backend": "loky", "n_jobs": 2}
    for prize in (1, 2):
        set_prize("variable", prize)
        assert prize_of(**keys) == prize


def test_an_edit_that_only_some_runs_meet_is_seen():
    prize = "PRIZE if self.np_random.random() < 0.05 else 0"
    write("paying.py", "from far import PRIZE" + PAYING.format(prize=prize))
    keys = {"algo": "mc", "env": "paying:Paying-v0", "alpha": "1/N", "seeds": 100}
    set_prize("importlib", 1)
    before = prize_of(**keys)
    assert rlbench.load("out").values.run_sd[0] > 0
    set_prize("importlib", 2)
    assert prize_of(**keys) == pytest.approx(2 * before)


def test_what_an_environment_draws_on_import_is_the_same_every_time():
    write("paying.py", "import numpy; PRIZE = numpy.random.rand()" + PAYING.format(prize="PRIZE"))
    keys = {"algo": "td0", "env": "paying:Paying-v0", "alpha": 1, "out": None}
    assert 0 < prize_of(**keys) == prize_of(**keys)


@pytest.mark.parametrize("way", ["data file", "data file at import", "variable at import"])
@pytest.mark.parametrize("part", ["algo", "env", "training function"])
def test_data_that_only_some_runs_meet_is_seen(way, part, uncompiled):
    _, top, prize = WAYS[way]
    top, rare = f"import random\n{top}\n", f"({prize}) * (random.random() < 0.1)"
    loop = "def learn(env, episodes):\n    env.reset(), env.step(0)\n"
    body = {
        "algo": f"{HEAD}    V[:] = {rare}\n",
        "env": PAYING.format(prize=rare),
        "training function": f"{loop}    return [[{rare}, -2], [0, -2]]\n",
    }[part]
    write("paying.py", top + body if part == "env" else PAYING.format(prize=0))
    write("mine.py", top + body)
    keys = {"algo": "td0", "alpha": 1} if part == "env" else {"algo": "mine.py:learn"}
    keys |= {"env": "paying:Paying-v0", "episodes": 1}
    set_prize(way, 1)
    assert prize_of(**keys, seeds=1, out="first") == 0  # so its rerun shows nothing
    before = prize_of(**keys, seeds=40)
    set_prize(way, 2)
    assert prize_of(**keys, seeds=40) == 2 * before > 0
