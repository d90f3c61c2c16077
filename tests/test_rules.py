"""`check` sees every change to an update rule, from what it makes of fixed experience."""

import compileall
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from py_compile import PycInvalidationMode

import pytest
from check_patches import BUGS, HARMLESS

import rlbench

CHECKOUT = Path(__file__).parent.parent
QUIET = {"plot": False, "progress": False, "n_jobs": 1, "raw": False}
MOVED = "its update rule has changed"
# One process plants each bug in turn, as a process for each would mostly be importing.
JUDGE = """
import json, sys
from pathlib import Path
from check_patches import BUGS, HARMLESS

def forget():
    for name in [name for name in sys.modules if name.startswith("rlbench")]:
        del sys.modules[name]

def runner(algo):
    from rlbench.configure.plan import make_plan
    from rlbench.configure.request import Request
    return make_plan(Request({"algo": [algo]}, [])).settings[0].runner()

from rlbench.engine.rules import rules_of
cases = json.loads(sys.argv[1])
stored = {algo: rules_of([runner(algo)])[0] for algo in {algo for _, algo in cases}}
found = []
for name, algo in cases:
    patch = (BUGS | HARMLESS)[name]
    file = Path(patch.file)
    source = file.read_text(encoding="utf-8")
    file.write_text(patch.applied(source), encoding="utf-8")
    forget()
    from rlbench.engine.rules import changes
    found += [[name, algo]] * any(" is now " in c for c in changes(runner(algo), stored[algo]))
    file.write_text(source, encoding="utf-8")
print(json.dumps(found))
"""


def noticed(cases, folder):
    shutil.copytree(CHECKOUT / "rlbench", folder / "rlbench", ignore=lambda *_: ["__pycache__"])
    shutil.copytree(CHECKOUT / "conf", folder / "conf")
    # Each bug imports the package anew. Only the patched file then needs byte-compiling.
    compileall.compile_dir(folder, quiet=1, invalidation_mode=PycInvalidationMode.CHECKED_HASH)
    path = os.pathsep.join([str(folder), str(CHECKOUT / "benchmarks")])
    env = os.environ | {"PYTHONPATH": path, "NUMBA_DISABLE_JIT": "1"}
    command = [sys.executable, "-B", "-c", JUDGE, json.dumps(cases)]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def rule_bugs(is_dqn):
    return [
        [name, patch.algo]
        for name, patch in BUGS.items()
        if patch.file.startswith("rlbench/algorithms/") and (patch.algo == "dqn") == is_dqn
    ]


def test_every_patch_still_applies():
    for patch in (BUGS | HARMLESS).values():
        source = (CHECKOUT / patch.file).read_text(encoding="utf-8")
        assert patch.applied(source) != source


def test_each_bug_in_a_tabular_rule_is_seen_and_no_harmless_edit(tmp_path):
    harmless = [["last_bits", "td0"], ["ties_drawn_otherwise", "q_learning"]]
    harmless += [
        [name, algo]
        for name in ("other_random_numbers", "mirrored_random_numbers")
        for algo in ("double_q", "off_policy_sarsa")
    ]
    assert noticed(rule_bugs(False) + harmless, tmp_path) == rule_bugs(False)


def test_each_bug_in_dqn_is_seen_and_no_harmless_edit(tmp_path):
    pytest.importorskip("torch")
    assert noticed([*rule_bugs(True), ["dqn_other_batches", "dqn"]], tmp_path) == rule_bugs(True)


SARSA = """
def learn(Q, env, alpha, gamma):
    s = env.reset()
    a = env.epsilon_greedy(Q, s)
    while True:
        s_next, r, terminated, truncated = env.step(a)
        a_next = env.epsilon_greedy(Q, s_next)
        target = r if terminated else r + gamma * Q[s_next, a_next]
        Q[s, a] += alpha * (target - Q[s, a])
        if terminated or truncated:
            break
        s, a = s_next, a_next
"""


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("gamma * Q", "Q", "changed"),  # which these runs, at gamma 1, cannot show
        ("r if terminated else", "r if terminated or truncated else", "changed"),
        ("    s = env.reset()", "    s = env.reset(); env.random()", "consistent"),
        ("+= alpha * (target - Q[s, a])", "= (1 - alpha) * Q[s, a] + alpha * target", "consistent"),
    ],
)
def test_a_users_rule(uncompiled, tmp_path, old, new, verdict):
    file, out = tmp_path / "own.py", tmp_path / "out"
    file.write_text(SARSA)
    rlbench.sweep(algo=f"{file}:learn", alpha=0.3, episodes=10, seeds=10, out=out, **QUIET)
    file.write_text(SARSA.replace(old, new))
    outcome = rlbench.check(out, n_jobs=1)
    assert outcome.verdicts[0].verdict == verdict
    assert (MOVED in str(outcome)) == (verdict == "changed")


DYNA = """
import numpy as np
model = []
def learn(Q, env, alpha, gamma):
    s, done = env.reset(), False
    while not done:
        a = np.random.randint(4) if np.random.rand() < 0.3 else np.argmax(Q[s])
        s_next, r, terminated, truncated = env.step(a)
        model.append((s, a, r, s_next, terminated))
        for k in np.random.randint(len(model), size=5):
            x, b, r, y, ends = model[k]
            Q[x, b] += alpha * (r + (0 if ends else gamma * Q[y].max()) - Q[x, b])
        s, done = s_next, terminated or truncated
"""


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("", "", "identical"),
        ("gamma * Q", "Q", "changed"),
        ("model[k]", "model[-1 - k]", "consistent"),
        ("rand() < 0.3", "rand(2)[1] > 0.7", "consistent"),
    ],
)
def test_a_rule_that_draws_too_much_to_repeat_an_outcome(uncompiled, tmp_path, old, new, verdict):
    file, out = tmp_path / "own.py", tmp_path / "out"
    file.write_text(DYNA)
    keys = {"episodes": 2, "max_episode_steps": 30, "seeds": 20}
    rlbench.sweep(algo=f"{file}:learn", out=out, **keys, **QUIET)
    file.write_text(DYNA.replace(old, new))
    outcome = rlbench.check(out, n_jobs=1)
    assert outcome.verdicts[0].verdict == verdict
    assert (MOVED in str(outcome)) == (verdict == "changed")
