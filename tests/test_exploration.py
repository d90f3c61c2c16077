"""Schedules, softmax and UCB, against their formulas."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from runners import runner

import rlbench
from rlbench.algorithms.acting import expected_value
from rlbench.configure.plan import make_plan
from rlbench.configure.request import Request, from_overrides
from rlbench.families.tabular.exploration import ByEpisode
from rlbench.families.tabular.preferences import Preferences
from rlbench.families.tabular.simulator import Simulator
from rlbench.helpers import expected_value as guarded_expectation

# One choice among three rewards.
ARMS = rlbench.Mdp.from_arrays(np.ones((3, 1, 1)), np.array([[0.0, 1.0, 2.0]]))
Q = np.array([[0.5, 2.0, 2.0, -np.inf]])


def settings(overrides):
    return make_plan(Request(from_overrides(overrides.split()))).settings


def simulator(epsilon=0.0, preferences=None):
    world = SimpleNamespace(allows=lambda s, a: True, scripted_action=lambda run: -1)
    run, schedule = SimpleNamespace(), ByEpisode(epsilon, epsilon)
    env = Simulator(world, run, np.array([3]), schedule, 1.0, preferences=preferences)
    with np.errstate(over="ignore"):
        env.prepare(0, 0, 10)
    return env


def rule(temperature, bonus, tries):
    return Preferences(temperature, bonus, np.array(tries, float), np.zeros((1, 4)))


@pytest.mark.parametrize(
    ("env", "weights"),
    [
        (simulator(0.3), [0.1, 0.45, 0.45]),
        (simulator(0, rule(2.0, 0, [])), np.exp([0.25, 1, 1])),
        (simulator(0, rule(1e-12, 0, [])), [0, 1, 1]),
        (simulator(0, rule(0, 0.0, [[0, 5, 0, 0]])), [1, 0, 1]),
        # With t = 10, the first overtakes the others at a bonus of 3 / sqrt(ln 10) = 1.977.
        (simulator(0, rule(0, 2.0, [[1, 4, 4, 0]])), [1, 0, 0]),
        (simulator(0, rule(0, 1.95, [[1, 4, 4, 0]])), [0, 1, 1]),
    ],
)
@np.errstate(over="ignore")
def test_choices_their_chances_and_their_mean_value_follow_the_formula(env, weights):
    chances = np.divide(weights, sum(weights))
    assert expected_value(Q, 0, env, None) == pytest.approx(chances @ Q[0, :3])
    drawn, told = zip(*(env.action_and_chance(Q, 0) for _ in range(2000)), strict=True)
    assert told == pytest.approx(chances[list(drawn)])
    assert np.bincount(drawn, minlength=3) / 2000 == pytest.approx(
        chances, abs=0.045
    )  # four standard errors


def mean_reward(algo, seeds=1, **keys):
    """Uncompiled, on the three arms."""
    run = runner(algo, ARMS, gamma=0.0, max_episode_steps=1, alpha=1.0, **keys)
    scores = run.run_plain(np.arange(seeds)).scores
    return scores[:, run.layout.scores.index("mean_episode_return")].mean(), run.layout.truth


def test_softmax_earns_its_exact_line():
    line = np.average([0, 1, 2], weights=np.exp([0, 0.5, 1]))
    earned, truth = mean_reward("sarsa explore=softmax temperature=2", episodes=4100, burn_in=100)
    assert ("episode_return", "softmax of q*", pytest.approx(line)) in truth
    assert earned == pytest.approx(line, abs=0.05)  # four standard errors


def test_ucb_tries_every_action_first():
    assert mean_reward("sarsa explore=ucb bonus=0", 10, episodes=4)[0] == (0 + 1 + 2 + 2) / 4


def test_a_setting_has_only_the_keys_of_its_exploration():
    swept = settings("algo=sarsa explore=epsilon_greedy,softmax,ucb epsilon=0.1,0.2 bonus=1,2,3")
    keys = [{"epsilon", "temperature", "bonus"} & setting.keys.keys() for setting in swept]
    assert keys == [{"epsilon"}] * 2 + [{"temperature"}] + [{"bonus"}] * 3
    assert "explore" not in settings("algo=sarsa")[0].keys
    for unused in ("algo=sarsa bonus=1", "algo=sarsa explore=ucb epsilon=0.2", "explore=ucb"):
        with pytest.raises(rlbench.InputError, match="is not used by"):
            settings(unused)


def one_step(Q, env, alpha, gamma):
    s = env.reset()
    a = env.epsilon_greedy(Q, s)
    s_next, r, _, _ = env.step(a)
    Q[s, a] += alpha * (r + gamma * guarded_expectation(Q, s_next, env) - Q[s, a])


def own_epsilon(Q, env, explore=0.2):
    s = env.reset()
    a = 0 if env.random() < explore else env.greedy(Q, s)
    Q[s, a] = env.step(a)[1]


def asks_epsilon(Q, env):
    s = env.reset()
    a = 0 if env.random() < env.epsilon(s) else env.greedy(Q, s)
    Q[s, a] = env.step(a)[1]


def test_a_users_function_follows_explore_or_is_refused():
    keys = {"env": ARMS, "gamma": 0.5, "max_episode_steps": 1, "episodes": 30, "seeds": 3}
    both = rlbench.sweep(algo=one_step, explore=["softmax", "ucb"], **keys).runs
    for explore, ours in both.groupby("explore"):
        same = {"gamma": 0.5, "max_episode_steps": 1, "episodes": 30, "alpha": 0.1}
        run = runner(f"expected_sarsa explore={explore}", ARMS, **same)
        builtin = run.run_plain(np.arange(3)).scores[:, run.layout.scores.index("q_rms")]
        assert ours.q_rms.tolist() == pytest.approx(builtin)
    with pytest.raises(rlbench.InputError, match="cannot follow explore=ucb"):
        rlbench.sweep(algo=asks_epsilon, explore="ucb", **keys)
    [setting] = make_plan(Request({"algo": [own_epsilon], "explore": [0.3]})).settings
    assert setting.keys["explore"] == setting.keys["epsilon"] == 0.3


def test_a_schedule_has_one_spelling_wherever_it_is_typed(tmp_path):
    def epsilons(overrides):
        return [setting.keys["epsilon"] for setting in settings(overrides)]

    expected = ["100/(100+N)", 0.1, "2.5/(2.5+k)"]
    assert epsilons("algo=sarsa epsilon=1e2/(n+100),0.1,2.5/(2.50+K)") == expected
    assert epsilons("algo=sarsa epsilon=choice(100/(100+N),0.1,2.5/(2.5+k))") == expected
    (tmp_path / "a.yaml").write_text("algo: sarsa\nepsilon: [100/(100 + N), 0.1, 2.5/(2.5+k)]")
    assert epsilons(f"experiment={tmp_path}/a.yaml") == expected
    for wrong in ("alpha=1/(2+N)", "alpha=0/(0+N)", "alpha=c/(c+N)", "alpha=5/(5+k)"):
        with pytest.raises(rlbench.InputError, match=r"c/\(c\+N\) with c > 0"):
            settings(wrong)


def test_schedules_count_the_earlier_visits():
    [setting] = settings("algo=td0 env=random_walk alpha=3/(3+N) episodes=20")
    updates = [u for u in setting.runner().updates(0) if u.state == "C" and u.error]
    every = [u for u in setting.runner().updates(0) if u.state == "C"]
    assert len(updates) > 10
    for update in updates:
        step = (update.after - update.before) / update.error
        assert step == pytest.approx(3 / (3 + every.index(update)))
    # Once it knows the best arm, which pays 2, exploring pays 1.
    for epsilon in ("50/(50+N)", "50/(50+k)"):
        earned, _ = mean_reward("q_learning", 30, epsilon=epsilon, episodes=200, burn_in=50)
        expected = 2 - math.fsum(50 / (50 + n) for n in range(50, 200)) / 150
        assert earned == pytest.approx(expected, abs=0.04)  # four standard errors
