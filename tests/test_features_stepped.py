"""Features on a user's own continuous environment, which is stepped in Python."""

import pickle

import gymnasium
import numpy as np
import pytest

import rlbench
from rlbench.cli.main import main


class Cube(gymnasium.Env):
    """Five random points. The last action pays best."""

    observation_space = gymnasium.spaces.Box(0, 1, (3,), np.float64)
    action_space = gymnasium.spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.np_random.random(3), {}

    def step(self, action):
        self.steps += 1
        return self.np_random.random(3), action - 1.0, self.steps == 5, False, {}


CUBE = {"algo": "q_learning", "env": Cube, "gamma": 0, "epsilon": 1, "episodes": 60, "seeds": 1}


def test_a_box_of_three_axes_has_a_greedy_policy():
    result = rlbench.sweep(**CUBE, features=lambda x: [1, x[2]], n_jobs=1)
    assert result.runs["final_eval_return"].tolist() == [5]
    policy = result.policy(0)
    assert policy(np.zeros(3)) == pickle.loads(pickle.dumps(policy))(np.zeros(3)) == 2


def test_a_late_fault_in_the_features_fails_the_run_and_not_the_sweep(caplog):
    result = rlbench.sweep(**CUBE, features=lambda x: [1 / int(x[0] < 0.97)], n_jobs=1)
    assert result.runs["status"].tolist() == ["failed"] and "ZeroDivisionError" in caplog.text


def test_features_from_a_hash_table_that_fills_are_refused(tmp_path):
    (tmp_path / "f.py").write_text(
        "seen = {}\ndef x(point):\n    i = seen.setdefault(int(9 * point[0]), len(seen))\n"
        "    return [i == k for k in range(9)]"
    )
    with pytest.raises(rlbench.InputError, match="must depend on the observation alone"):
        rlbench.sweep(**CUBE, features=f"{tmp_path}/f.py:x")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"features": lambda x: None}, "features=<lambda>: ValueError: it returns nothing"),
        ({"features": "tiles", "features.weights": np.inf}, "must be finite"),
        ({"env": "cliff_walking", "features": {"0": [1, 0]}}, "features=.* is not known"),
    ],
)
def test_bad_features_are_refused(keys, message):
    with pytest.raises(rlbench.InputError, match=message):
        rlbench.sweep(**CUBE | keys)


def test_no_features_means_a_table():
    assert "features" not in rlbench.sweep(algo="td0", features=None, episodes=1, seeds=1).runs


def test_no_table_of_values_is_printed_without_a_lattice(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "f.py").write_text("def x(point): return point")
    gymnasium.register("Cube-v0", Cube)
    keys = "algo=q_learning env=Cube-v0 features=f.py:x episodes=1 seeds=1 plot=false"
    assert main(keys.split()) == 0 and "learned" not in capsys.readouterr().out
