"""DQN as a user meets it: sweeps, saved networks, policies and GIFs."""

import shlex
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import rlbench
from rlbench.cli.main import main
from rlbench.policy import load_policy
from rlbench.sources import ROOT

torch = pytest.importorskip("torch")

DATA = Path(__file__).parent / "data"
BRIEF = {"algo": "dqn", "steps": 200, "learning_starts": 50, "record_every": 100, "plot": False}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("dqn")
    rlbench.sweep(**BRIEF, double=[False, True], seeds=3, n_jobs=1, out=out)
    return out


def assert_same(one, other):
    for table in ("runs", "curves", "history"):
        pd.testing.assert_frame_equal(getattr(one, table), getattr(other, table), check_exact=True)
    np.testing.assert_equal(one.networks(1), other.networks(1))


def test_results_depend_neither_on_workers_nor_on_adding_seeds(folder, tmp_path):
    keys = BRIEF | {"double": [False, True], "out": tmp_path}
    rlbench.sweep(**keys, seeds=1, n_jobs=1)
    assert_same(rlbench.sweep(**keys, seeds=3, n_jobs=2, backend="loky"), rlbench.load(folder))


def test_the_tables_hold_evaluation_by_step_and_the_share_solved(folder):
    result = rlbench.load(folder)
    assert result.curves.query("metric == 'eval_return'").step.tolist()[:2] == [100, 200]
    last = result.history.query("step == 200")
    assert last["eval_return"].tolist() == result.runs["final_eval_return"].tolist()
    solved = result.summary.query("score == 'solved'").iloc[0]
    assert solved["mean"] == solved["ci_low"] == 0 < solved["ci_high"] < 1


def test_a_policy_is_its_seeds_network_and_loads_into_torch(folder):
    policy = rlbench.load(folder).policy(seed=2, setting=1)
    stacked = rlbench.load(folder).networks(1)["0.weight"]
    np.testing.assert_array_equal(policy.weights["0.weight"], stacked[2])
    nn = torch.nn
    net = nn.Sequential(nn.Linear(4, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 2))
    net.load_state_dict({name: torch.tensor(array) for name, array in policy.weights.items()})
    from_file = load_policy(folder / "networks" / "1.safetensors", seed=2)
    for s in np.random.default_rng(0).normal(size=(20, 4)).astype(np.float32):
        q = net(torch.tensor(s)).detach().numpy()
        np.testing.assert_allclose(policy.values(s), q, rtol=1e-4, atol=1e-4)
        assert policy(s) == from_file(s) == q.argmax()
    with pytest.raises(rlbench.InputError, match="4 inputs"):
        policy(np.zeros(6))
    with pytest.raises(rlbench.InputError, match="Cannot read networks"):
        load_policy(folder / "runs.csv")


@pytest.mark.parametrize("name", ["Acrobot-v1", "FrozenLake-v1", "Blackjack-v1"])
def test_a_policy_plays_other_environments_as_they_come(name):
    result = rlbench.sweep(**BRIEF, env=name, seeds=1, eval_episodes=1)
    env = gymnasium.make(name)
    assert result.policy()(env.reset(seed=0)[0]) in env.action_space
    assert result.runs["status"].tolist() == ["ok"]
    assert len(result.values) == (44 if name == "FrozenLake-v1" else 0)


def test_only_cartpole_gets_its_high_learning_rate(tmp_path):
    odd = tmp_path / "l'été [1], v.2.csv"
    odd.write_bytes((DATA / "mdp.csv").read_bytes())
    envs = ["cartpole", "CartPole-v1", "FrozenLake-v1", odd]
    result = rlbench.sweep(**BRIEF, env=envs, seeds=1, eval_episodes=1, n_jobs=1)
    assert result.settings["lr"].tolist() == [0.04, 0.04, 0.004, 0.004]


def test_keys_that_a_switch_leaves_unused_duplicate_nothing():
    keys = {"replay": False, "epsilon_final": None, "buffer_size": [9, 99], "epsilon_decay": [5, 6]}
    assert rlbench.sweep(**BRIEF, **keys, seeds=1).runs["status"].tolist() == ["ok"]


def test_gif_records_an_episode_and_replaces_nothing_else(folder, tmp_path, capsys):
    out = tmp_path / "jeu é.gif"
    command = ["gif", str(folder), "seed=1", "setting=1", f"out={out}"]
    assert main(command) == main(command) == 0
    steps = int(capsys.readouterr().out.split()[-2])
    with Image.open(out) as gif:
        assert gif.size == (600, 400)
        assert steps / 2 < gif.n_frames <= steps + 1  # frames that look the same are merged
    out.write_text("mine")
    assert (main(command), out.read_text()) == (2, "mine")
    assert main([*command, "overwrite=true"]) == 0
    assert out.read_bytes().startswith(b"GIF")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["seed=9"], "No network has seed 9"),
        (["setting=2"], "Choose from 0 to 1"),
        (["setting=x"], "no setting x"),
        (["setting=1.0"], "no setting 1.0"),
        (["sead=1"], "Did you mean seed?"),
    ],
)
def test_gif_refuses_bad_input(folder, words, message, capsys):
    assert main(["gif", str(folder), *words]) == 2
    assert message in capsys.readouterr().err


def test_gif_says_when_there_is_nothing_to_draw(tmp_path, capsys):
    rlbench.sweep(**BRIEF, env="random_walk", seeds=1, out=tmp_path)
    assert main(["gif", str(tmp_path)]) == 2
    assert "env=random_walk" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("hidden=64,64", "hidden=[64,64]"),
        ("hidden=[64,0]", "layers of 1 to"),
        ("lr=-1", "lr=-1 must be"),
        ("loss=hubber", "Did you mean huber?"),
        ("device=gpu", "must be cpu, cuda"),
        ("target_period=0", "target_period=0 must be"),
        ("steps=1000000000 record_every=1", "Raise record_every"),
        ("epsilon=1/k", "epsilon=1/k"),
        ("hidden=[65536,65536,65536,65536,65536,65536,65536,65536,65536]", "GB of memory"),
        (shlex.quote(f"env={DATA / 'episodes.csv'}"), "cannot use a log"),
    ],
)
def test_bad_keys_are_refused_before_any_work(override, message, tmp_path, capsys):
    assert main(["-m", "algo=dqn", *shlex.split(override), f"out={tmp_path / 'out'}"]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_without_torch_dqn_says_how_to_get_it_and_saved_networks_still_play(folder, tmp_path):
    script = (
        "import sys; sys.modules['torch'] = None\n"
        "from rlbench.cli.main import main\n"
        f"assert main(['gif', {str(folder)!r}, {f'out={tmp_path}/a.gif'!r}]) == 0\n"
        f"sys.exit(main(['algo=dqn', {f'out={tmp_path}/out'!r}]))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 2, done.stderr
    assert 'pip install ".[dqn]"' in done.stderr
