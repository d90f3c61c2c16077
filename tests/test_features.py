"""The features themselves, continuous problems, and users' functions on features."""

import gymnasium
import numpy as np
import pytest
from problems import DATA, load
from test_linear import EPISODES, FEATURES, plain, runner

import rlbench
from rlbench.envs.classic_control import MountainCarEnv, dynamics_of
from rlbench.envs.coordinates import coordinates
from rlbench.errors import InputError
from rlbench.helpers import features, weights

CAR = {"algo": "sarsa", "env": "mountain_car", "features": "tiles"}


def matrix(**keys):
    coding = runner(**{"algo": "td0", "env": "random_walk1000"} | keys).coding
    return coding.matrix.toarray()[coding.problem.action_counts > 0] / coding.unit


def test_the_features_of_the_long_walk_are_the_books():
    s, i = np.arange(1, 1001)[:, None], np.arange(6)
    assert matrix(features="fourier") == pytest.approx(np.cos(i * np.pi * s / 1000))
    assert matrix(features="polynomial") == pytest.approx((s / 1000) ** i)
    assert (matrix(features="groups").argmax(axis=1) == (s[:, 0] - 1) // 100).all()
    tiles = matrix(features="tiles", **{"features.tiles": 5, "features.tilings": 50})
    t = np.arange(50)
    assert (tiles.nonzero()[1].reshape(1000, 50) == 6 * t + (s - 1 + 4 * t) // 200).all()


def test_the_cars_tiles_are_offset_by_one_and_three_eighths():
    coding, t = runner(**CAR).coding, np.arange(8)
    row = coding.blank(1)
    points = np.random.default_rng(0).uniform((-1.2, -0.07), (0.5, 0.07), (200, 2))
    for x, v in [*points, (-1.2, -0.07), (0.5, 0.07)]:
        coding.coder.encode(np.array([x, v]), row, 0)
        i, j = int(64 * ((x + 1.2) / 1.7)), int(64 * ((v + 0.07) / 0.14))
        assert (row.feature[0] == (9 * t + (i + t) // 8) * 9 + (j + 3 * t % 8) // 8).all()


def test_a_basis_has_every_product():
    found = matrix(env="easy21", features="fourier", **{"features.order": 2})
    problem = load("easy21")
    x = coordinates(problem, list(range(210))) / [10, 21]
    c = np.array([(i, j) for j in range(3) for i in range(3)])
    assert found == pytest.approx(np.cos(np.pi * x @ c.T))
    coarse = matrix(env="easy21", features="easy21")
    assert coarse.shape == (210, 18)
    assert coarse[problem.states.index("dealer4_player5")].nonzero()[0].tolist() == [0, 1, 6, 7]


@pytest.mark.parametrize(
    ("env", "state", "expected"),
    [
        ("cliff_walking", "r2c11", [2, 11]),
        ("random_walk", "C", [3]),
        ("Blackjack-v1", "14_10_1", [14, 10, 1]),
    ],
)
def test_coordinates_come_from_the_names(env, state, expected):
    problem = load(env)
    acting = np.flatnonzero(problem.action_counts).tolist()
    row = acting.index(problem.states.index(state))
    assert coordinates(problem, acting)[row].tolist() == expected


@pytest.mark.parametrize("features", ["groups", "tiles", "fourier", "polynomial"])
@pytest.mark.parametrize("env", ["random_walk19", "mountain_car"])
def test_init_is_the_first_value_everywhere(features, env):
    values = plain(algo="td0", env=env, features=features, init=3, episodes=0).values
    assert values == pytest.approx(3)


@pytest.mark.parametrize("name", ["MountainCar-v0", "Acrobot-v1", "CartPole-v1"])
def test_the_equations_are_gymnasiums_step_for_step(name):
    env, rng, endings = gymnasium.make(name).unwrapped, np.random.default_rng(0), 0
    dynamics, observation = dynamics_of(env), env.reset(seed=0)[0]
    starts = np.array([(env.reset(), env.state)[1] for _ in range(500)])
    spread = 0.03 * np.subtract(dynamics.high, dynamics.low) + 1e-12
    assert (np.abs(starts.min(axis=0) - dynamics.low) <= spread).all()
    assert (np.abs(starts.max(axis=0) - dynamics.high) <= spread).all()
    for _ in range(2000):
        # Pushing along with the motion reaches the walls, the speed limits and the goal.
        state = np.array(env.state, float)
        env.state, last = state.copy(), env.action_space.n - 1
        a = int(last * (state[-1] > 0) if rng.random() < 0.8 else rng.integers(last + 1))
        observation, *outcome, _, _ = env.step(a)
        assert list(dynamics.advance(state, a)) == outcome
        assert state == pytest.approx(np.array(env.state), abs=1e-11)
        dynamics.sense(state, seen := np.zeros_like(observation))
        assert seen == pytest.approx(observation, abs=1e-6)
        if outcome[1]:
            endings += 1
            env.reset()
    assert endings >= 3


def test_an_edited_environment_is_stepped_as_it_is():
    def heavy():
        env = gymnasium.make("Acrobot-v1")
        env.unwrapped.LINK_MASS_1 = 2.0
        return env

    assert load("Acrobot-v1").dynamics
    assert load(heavy).dynamics is None
    assert load("MountainCar-v0", goal_velocity=0.01).dynamics is None
    assert load(lambda: gymnasium.wrappers.ClipReward(MountainCarEnv(), 0, 1)).dynamics is None


def test_the_car_learns_as_in_the_reference():
    result = rlbench.sweep(**CAR, seeds=40)
    steps = result.curves.query("metric == 'episode_length'")["mean"].to_numpy()
    assert steps[:50].mean() == pytest.approx(284.3, abs=4 * 5.0 / 40**0.5)
    assert steps[400:].mean() == pytest.approx(117.5, abs=4 * 3.0 / 40**0.5)
    assert -125 < result.runs.final_eval_return.mean() < -100

    env, policy = MountainCarEnv(), result.policy(seed=0)
    observation = env.reset(seed=0)[0]
    assert any(step[2] for step in _steps(env, policy, observation))


def _steps(env, policy, observation):
    for _ in range(250):
        step = env.step(policy(observation))
        observation = step[0]
        yield step


class Edited(MountainCarEnv):
    """The same car from one start, which rlbench must step in Python."""

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = np.array([-0.5, 0.0])
        return self.state.copy(), {}


@pytest.mark.parametrize("algo", ["nstep_sarsa", "mc"])
def test_few_rows_of_features_serve_as_well_as_a_whole_episodes(algo, monkeypatch):
    keys = CAR | {"algo": algo, "env": Edited, "episodes": 2, "max_episode_steps": 40}
    keys |= {"eval_episodes": 1} if algo != "mc" else {}
    few = plain(**keys).values
    monkeypatch.setattr("rlbench.families.linear.runner.LinearRunner._states_held", lambda _: 500)
    assert np.ptp(few) > 0
    assert (few == plain(**keys).values).all()


def test_a_function_gives_the_features_of_continuous_observations():
    def mine(observation):
        x, v = (observation - [-1.2, -0.07]) / [1.7, 0.14]
        return [1, x, v, x * v]

    keys = CAR | {"episodes": 2, "max_episode_steps": 30, "alpha": 0.1, "eval_episodes": 1}
    ours = plain(**keys | {"features": "polynomial", "features.order": 1}).values
    assert plain(**keys | {"features": mine}).values == pytest.approx(ours)


def test_a_function_gives_the_features_of_states(tmp_path):
    (tmp_path / "f.py").write_text(
        "def by_name(s, name): return {'A': (1, 0), 'B': (.5, .5), 'C': (0, 1)}[name]\n"
        "def by_number(s): return [1 - s / 2, s / 2]\n"
    )
    expected = plain(algo="td0", env=EPISODES, features=FEATURES).values
    for name in ("by_name", "by_number"):
        found = plain(algo="td0", env=EPISODES, features=f"{tmp_path}/f.py:{name}").values
        assert (found == expected).all()


def rows_q_learning(Q, env, alpha, gamma):
    s, terminated, truncated = env.reset(), False, False
    while not (terminated or truncated):
        a = env.epsilon_greedy(Q, s)
        s_next, r, terminated, truncated = env.step(a)
        Q[s, a] += alpha * (r + gamma * (0.0 if terminated else np.max(Q[s_next])) - Q[s][a])
        s = s_next


def nested_q_learning(Q, env, alpha, gamma):
    s, terminated, truncated = env.reset(), False, False
    while not (terminated or truncated):
        a = env.epsilon_greedy(Q, s)
        s_next, r, terminated, truncated = env.step(a)
        Q[s][a] += alpha * (r + gamma * (0.0 if terminated else Q[s_next, :].max()) - Q[s][a])
        s = s_next


def books_td_lambda(V, states, actions, rewards, terminated, Z, alpha, gamma, lam):
    w = weights(V)
    Z[:] = 0
    for t, r in enumerate(rewards):
        Z *= gamma * lam
        for i, x in features(V, states[t]):
            Z[i] += x
        onward = 0.0 if terminated and t + 1 == len(rewards) else V[states[t + 1]]
        w += alpha * (r + gamma * onward - V[states[t]]) * Z


def test_a_users_function_runs_compiled_on_features():
    keys = CAR | {"episodes": 2, "max_episode_steps": 100, "alpha": 1.25, "eval_episodes": 1}
    mine, expected = (
        runner(**keys | {"algo": rows_q_learning}),
        plain(**keys | {"algo": "q_learning"}),
    )
    assert mine.run(np.arange(1), raw=True).values == pytest.approx(expected.values)
    assert mine.algorithm.is_compiled
    nested = runner(**keys | {"algo": nested_q_learning})
    assert nested.run(np.arange(1), raw=True).values == pytest.approx(expected.values)


def test_a_users_function_can_work_on_the_weights():
    keys = {"env": EPISODES, "features": FEATURES, "gamma": 0.9, "alpha": 0.25, "lam": 0.6}
    values = rlbench.sweep(algo=books_td_lambda, **keys).values.value
    assert values[[0, 2]].tolist() == pytest.approx((1.553387, 2.096425), abs=6e-7)


def traces_by_state(V, states, actions, rewards, terminated, E, alpha, gamma, lam):
    E[:] = 0
    for t, r in enumerate(rewards):
        onward = 0.0 if terminated and t + 1 == len(rewards) else V[states[t + 1]]
        E[states[t]] += 1
        V += alpha * (r + gamma * onward - V[states[t]]) * E
        E *= gamma * lam


def test_a_whole_table_of_changes_can_be_added():
    keys = {"env": EPISODES, "features": FEATURES, "gamma": 0.9, "alpha": 0.25, "lam": 0.6}
    values = plain(algo=traces_by_state, **keys).values[0]
    assert values[[0, 2]] == pytest.approx((1.553387, 2.096425), abs=6e-7)


def test_only_the_active_features_are_listed():
    made = runner(algo="td0", env=EPISODES, features=FEATURES)
    V = made.play(np.arange(0), compiled=False).space.table
    assert [list(features(V, s)) for s in range(3)] == [[(0, 1)], [(0, 0.5), (1, 0.5)], [(1, 1)]]


def counting(Q, env, N, gamma):
    env.reset()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"env": "CartPole-v1"}, "Observation 1 is unbounded.*features.low"),
        ({"features.tiles": 5000}, "too many for memory.*fewer features.tiles"),
        ({"env": "Acrobot-v1", "features": "fourier", "features.order": 30}, "features.order"),
        ({"features.tiles": [4, 4, 4]}, "features.tiles must be a number, or a list of 2"),
        ({"features.tiles": 0}, "whole numbers from 1"),
        ({"features.low": 0.3}, "features.low must be below features.high, and on axis 1"),
        ({"features.order": 3}, "features.order is not used"),
        ({"features": "tile"}, "Did you mean tiles"),
        ({"features": "missing.csv"}, "continuous|no file"),
        ({"features": FEATURES}, "lists states, and these observations are continuous"),
        ({"features": lambda x: [np.nan]}, "finite"),
        ({"features": lambda x: 1 / 0}, "ZeroDivisionError"),
        ({"algo": "double_q"}, "features is not used by double_q"),
        ({"algo": counting}, "the table N needs states to count"),
        ({"alpha": "1/N"}, "alpha=1/N needs states to count"),
        ({"explore": "ucb"}, "explore=ucb needs states"),
        ({"features": "table", "alpha": 1.5}, "alpha=1.5 must be"),
        ({"algo": "sarsa_lambda", "features": "fourier", "trace": "replacing"}, "0 or 1"),
        ({"algo": "td0", "env": "random_walk", "features": FEATURES}, "no row for state 'D', nor"),
        ({"algo": "td0", "env": "baird", "features": FEATURES}, "line 2: there is no state 'A'"),
        ({"algo": "td0", "env": "ring", "features": "easy21"}, "2 coordinates"),
        ({"algo": "td0", "features.weights": [1, 2]}, "a list of 648"),
        ({"algo": "lstd", "features.tiles": 30}, "2,000 weights at most"),
        ({"algo": "lstd", "env": "random_walk", "features": "table", "env.size": 3000}, "2,000"),
    ],
)
def test_bad_features_are_refused_by_name(keys, message):
    with pytest.raises(InputError, match=message):
        rlbench.sweep(**CAR | keys)


@pytest.mark.parametrize(
    "text",
    [
        "My features\n\nState;x1;x2\nA;1;0\n\nB;0,5;0,5\nC;0;1\n;;\n",
        "\ufeffa\tétat\tr\r\n1\tA\t0\r\n1/2\tB\t50%\r\n0\tC\t1\r\n",
        "state,x,x,\nC,0,1,\nunseen,7,7,\nB,.5,.5,\nA,1,0,\n",
    ],
)
def test_a_file_as_people_save_it(text, tmp_path):
    (tmp_path / "f.csv").write_text(text, newline="")
    assert matrix(env=EPISODES, features=tmp_path / "f.csv").tolist() == [
        [1, 0],
        [0.5, 0.5],
        [0, 1],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A,1,0\nB,1,1\n", "expected the header state, and then"),
        ("state,x\nA,1\nB,one\nC,0\n", "line 3: value 'one' is not a number"),
        ("state,x,y\nA,1,0\nB,1\nC,0,1\n", "line 3: the value is missing"),
        ("state,x\nA,1\nB,1\nA,0\n", "line 4: state 'A' already has a row"),
        (",state,x\n0,A,1\n1,B,1\n2,C,0\n", "column 1 has no name"),
        ("state,x\nA,0\nB,0\nC,0\n", "Every feature is 0"),
    ],
)
def test_a_bad_file_is_refused_by_line(text, message, tmp_path):
    (tmp_path / "f.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        matrix(env=EPISODES, features=tmp_path / "f.csv")


def test_a_stored_sweep_on_features_repeats_and_sees_an_edit(tmp_path):
    file, out = tmp_path / "f.csv", tmp_path / "out"
    file.write_text(FEATURES.read_text())
    keys = {"algo": "td0", "env": DATA / "episodes.csv", "out": out, "plot": False}
    before = rlbench.sweep(features=["table", file, "groups"], **keys).values.value
    assert rlbench.check(out)
    file.write_text(FEATURES.read_text().replace("0.5,", "0.25,"))
    after = rlbench.sweep(features=["table", file, "groups"], overwrite=True, **keys).values.value
    assert (before == after).tolist() == [True] * 3 + [False] * 3 + [True] * 3
