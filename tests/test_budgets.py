"""Budgets of steps, and the measurements that every control method gets."""

import pickle
from importlib.util import find_spec

import gymnasium
import numpy as np
import pandas as pd
import pytest
from problems import TABULAR

import rlbench
from rlbench import InputError, exact
from rlbench.engine import greedy_return
from rlbench.envs.catalog import load_problem
from rlbench.envs.grids import cliff_walking

needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="needs torch")
DQN = {"algo": "dqn", "learning_starts": 4, "hidden": [4], "batch_size": 4}
CONTROL = [{"algo": "q_learning"}, pytest.param(DQN, marks=needs_torch)]
EVERYTHING = ["eval_return", "q_rms", "cumulative_regret"]


def mdp_file(path, *rows):
    path.write_text("\n".join(["state,action,next_state,probability,reward,terminated", *rows]))
    return path


@pytest.fixture
def chain(tmp_path):
    """Three steps, which pay 1, 2 and 4."""
    return mdp_file(tmp_path / "chain.csv", "a,go,b,1,1,0", "b,go,c,1,2,0", "c,go,end,1,4,1")


@pytest.fixture
def loop(tmp_path):
    """Never ends, and pays 0 and 2 in turn."""
    return mdp_file(tmp_path / "loop.csv", "a,go,b,1,0,0", "b,go,a,1,2,0")


@pytest.fixture
def choice(tmp_path):
    return mdp_file(tmp_path / "choice.csv", "s,good,end,1,3,1", "s,bad,end,1,1,1")


def curve(result, metric):
    return result.curves[result.curves.metric == metric]["mean"].tolist()


def frozenlake():
    return gymnasium.Wrapper(gymnasium.make("FrozenLake-v1"))


@pytest.mark.parametrize("algo", TABULAR)
def test_every_method_takes_exactly_its_steps(algo):
    result = rlbench.sweep(algo=algo, steps=137, seeds=3)
    assert (result.runs.total_steps == 137).all() and (result.runs.truncated_episodes == 0).all()
    assert result.curves.step.max() == 137 and "episodes" not in result.keys


@pytest.mark.parametrize("algo", ["td0", "mc", "td_lambda", "sarsa", "nstep_sarsa", "glie_mc"])
def test_a_budget_of_steps_gives_the_run_of_as_many_episodes(algo):
    whole = rlbench.sweep(algo=algo, episodes=20, seeds=1)
    same = rlbench.sweep(algo=algo, steps=int(whole.runs.total_steps[0]), seeds=1)
    assert same.values.value.tolist() == whole.values.value.tolist()
    assert same.runs.total_episodes[0] == whole.runs.total_episodes[0] == 20


@pytest.mark.parametrize("algo", ["td0", "mc", "q_learning", "glie_mc"])
def test_the_last_episode_is_cut_and_bootstraps(algo, chain):
    result = rlbench.sweep(algo=algo, env=chain, steps=1, alpha=1, gamma=0.5, init=10, seeds=1)
    assert result.values.value.tolist() == [6, 10, 10]


@pytest.mark.parametrize("keys", CONTROL)
def test_online_curves_by_step(keys, chain):
    result = rlbench.sweep(
        **keys, env=chain, steps=8, record_every=2, burn_in=3, seeds=1, gamma=0.5
    )
    assert curve(result, "reward_rate") == [1.5, 2.5, 3, 1.5]
    assert curve(result, "episode_return") == [7] * 4  # not the 3 of the episode that was cut
    assert curve(result, "discounted_return") == [3] * 4
    run = result.runs.iloc[0]
    assert (run.total_steps, run.total_episodes, run.truncated_episodes) == (8, 3, 0)
    assert (run.mean_reward_rate, run.late_reward_rate, run.final_eval_return) == (2, 2, 7)


def test_a_step_has_the_return_of_the_episode_in_progress():
    episodes = rlbench.sweep(algo="sarsa", episodes=5, seeds=1).history
    lengths = episodes.episode_length.astype(int)
    result = rlbench.sweep(algo="sarsa", steps=int(lengths.sum()), record_every=1, seeds=1)
    expected = episodes.episode_return.repeat(lengths)
    assert curve(result, "episode_return") == expected.tolist()
    assert result.runs.mean_episode_return[0] == pytest.approx(expected.mean())
    assert sum(curve(result, "reward_rate")) == episodes.episode_return.sum()


def test_a_learner_that_is_stuck_in_its_last_episode_shows_it(tmp_path):
    trap = mdp_file(tmp_path / "trap.csv", "s,go,end,0.9,0,1", "s,go,t,0.1,0,0", "t,go,t,1,-1,0")
    runs = rlbench.sweep(algo="sarsa", env=trap, steps=500, seeds=5).runs
    assert (runs.final_episode_return == runs.total_episodes - 500).all()


def test_no_score_depends_on_how_often_curves_are_recorded():
    runs = rlbench.sweep(algo="sarsa", steps=999, burn_in=17, record_every=[1, 250], seed=3).runs
    steady = runs.filter(regex="^(mean|late)_")
    assert steady.iloc[0].tolist() == steady.iloc[1].tolist()


@pytest.mark.parametrize("keys", CONTROL)
def test_a_task_that_never_ends_is_one_stream(keys, loop):
    result = rlbench.sweep(**keys, env=loop, steps=3000, record_every=100, seeds=1)
    assert curve(result, "reward_rate") == [1] * 30
    assert (result.runs.total_episodes[0], result.runs.truncated_episodes[0]) == (1, 0)
    assert "late return" not in repr(result) and "late reward rate" in repr(result)
    assert not any("episode" in axes.get_ylabel() for axes in result.plot().axes)
    assert len(result.plot().axes[0].lines[0].get_xdata()) == 30


def test_prediction_on_a_stream_has_a_curve_and_the_values_of_one_episode(tmp_path):
    rows = ["a,go,a,0.5,1,0", "a,go,b,0.5,0,0", "b,go,a,1,3,0"]
    keys = {"algo": "td0", "env": mdp_file(tmp_path / "roam.csv", *rows), "gamma": 0.9, "seeds": 2}
    stream = rlbench.sweep(**keys, steps=2000)
    episode = rlbench.sweep(**keys, episodes=1, max_episode_steps=2000)
    assert stream.values.value.tolist() == episode.values.value.tolist()
    assert len(set(curve(stream, "rms"))) > 50 and (stream.runs.total_episodes == 1).all()


class Forever(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, 1.0, False, False, {}


def test_any_task_that_never_ends_has_a_curve(tmp_path):
    walled_off = mdp_file(tmp_path / "m.csv", "0,go,0,1,1,0", "z,go,end,1,0,1")
    for env in (Forever, walled_off):
        result = rlbench.sweep(env=env, steps=500, watch_state="0", gamma=0.99, seeds=1)
        assert (np.diff(curve(result, "estimate")) > 0).all() and len(result.history) == 51


def test_a_greedy_return_allows_for_a_loop_that_no_seed_met():
    ending = rlbench.sweep(algo="double_q", seeds=30).runs.query("greedy_terminates == 1").seed
    result = rlbench.sweep(algo="double_q", seed=ending.tolist())
    score = result.summary.set_index("score").loc["final_eval_return"]
    assert result.runs.greedy_terminates.all() and score.run_sd > 0
    assert not score.ci_low > score["mean"] - 5  # a few runs in a hundred loop, and earn -1,000


def test_an_arms_budget_wins_over_the_shared_one():
    arms = [{"algo": "sarsa", "steps": 300}, {"algo": "q_learning"}]
    runs = rlbench.sweep(arms=arms, episodes=5, seeds=1).runs
    assert (runs.total_steps[0], runs.total_episodes[1]) == (300, 5)


@pytest.mark.parametrize("keys", CONTROL)
def test_a_policy_takes_the_actions_that_taxis_mask_allows(keys):
    policy = rlbench.sweep("env.mask=true", **keys, env="Taxi-v4", steps=300, seeds=1).policy()
    env = gymnasium.make("Taxi-v4")
    for seed in range(50):
        s, info = env.reset(seed=seed)
        assert np.isfinite(policy.values(s, info)).tolist() == info["action_mask"].tolist()
        assert policy.values(s)[policy(s, info)] == policy.values(s).max()


@needs_torch
def test_a_table_and_a_network_share_a_chart():
    for env in ("cliff_walking", "cartpole"):
        result = rlbench.sweep(arms=[DQN, {"algo": "sarsa"}], env=env, steps=60, seeds=2)
        drawn = {line.get_label() for line in result.plot().axes[0].lines}
        assert drawn >= {"dqn", "sarsa"} and result.plot("values").axes
        assert "epsilon_final=" not in repr(result)  # SARSA has none, so it gets a column


def test_rewards_flip_at_a_step(loop):
    result = rlbench.sweep(env=loop, steps=6, flip_at=3, alpha="1/N", gamma=0, seeds=1)
    assert result.values.value.tolist() == pytest.approx([0, -2 / 3])


def test_epsilon_decays_by_steps_under_their_budget(loop):
    def learn(Q, env):
        env.reset()
        for _ in range(3):
            Q[0, 0] += env.epsilon(0)
            env.step(0)

    keys = {"epsilon": 1, "epsilon_final": 0, "epsilon_decay": 4, "max_episode_steps": 3}
    result = rlbench.sweep(algo=learn, env=loop, steps=6, seeds=1, **keys)
    assert result.values.value[0] == 1 + 0.75 + 0.5 + 0.25


@pytest.mark.parametrize(("budget", "axis"), [("steps", "step"), ("episodes", "episode")])
@pytest.mark.parametrize("env", ["cliff_walking", "FrozenLake-v1", frozenlake])
def test_a_point_of_a_curve_is_the_end_of_a_shorter_run(budget, axis, env):
    keys = {"algo": "q_learning", "env": env, "seeds": 3, "init": 0.5}
    measure = EVERYTHING[:1] if callable(env) else EVERYTHING
    longer = rlbench.sweep(**keys, **{budget: 90}, measure=measure, record_every=30)
    plain, shorter = (rlbench.sweep(**keys, **{budget: size}) for size in (90, 60))
    point = longer.history[longer.history[axis] == 60]
    assert point.eval_return.tolist() == shorter.runs.final_eval_return.tolist()
    assert callable(env) or point.q_rms.tolist() == shorter.runs.q_rms.tolist()
    columns = plain.runs.columns.drop("final_reward_rate", errors="ignore")  # since the last point
    pd.testing.assert_frame_equal(longer.runs[columns], plain.runs[columns])  # it only watches


@pytest.mark.parametrize("keys", CONTROL)
def test_regret_sums_the_gaps_of_the_actions_taken(keys, choice):
    result = rlbench.sweep(
        **keys, env=choice, steps=200, epsilon=0.5, seeds=4, measure=EVERYTHING, watch_state="s"
    )
    runs = result.runs
    assert runs.final_cumulative_regret.tolist() == pytest.approx(200 * (3 - runs.mean_reward_rate))
    assert (runs.final_cumulative_regret > 0).all() and set(runs.final_eval_return) <= {1, 3}
    for seed in runs.seed:
        q = result.policy(seed).values(0)
        assert runs.final_estimate[seed] == pytest.approx(q.max())
        assert runs.final_squared_error[seed] == pytest.approx((q.max() - 3) ** 2, abs=1e-5)
        assert runs.final_q_rms[seed] == pytest.approx(
            np.sqrt(np.mean((q - [3, 1]) ** 2)), abs=1e-5
        )


@pytest.mark.parametrize("seed", range(5))
def test_greedy_returns_agree_with_the_exact_solver(seed):
    rng = np.random.default_rng(seed)
    lake = load_problem({"builder": "from_gymnasium.gymnasium_problem", "source": "FrozenLake-v1"})
    for mdp in (lake, cliff_walking()):
        Q, limit = (
            rng.integers(3, size=(4, *mdp.legal.shape)).astype(float),
            int(rng.integers(1, 60)),
        )
        expected = [exact.start_return(mdp, exact.greedy_policy(mdp, q), 1.0, limit) for q in Q]
        assert greedy_return.greedy_returns(mdp, Q, limit)[0] == pytest.approx(expected, rel=1e-12)


def test_a_greedy_return_that_is_too_costly_is_sampled_in_part():
    mdp, limit = cliff_walking(), 400_000
    returns, cut = greedy_return.greedy_returns(mdp, np.zeros((1, *mdp.legal.shape)), limit)
    expected = exact.start_return(mdp, mdp.legal / 4, 1.0, limit)
    assert returns[0] == pytest.approx(expected, rel=1e-3) and cut[0] == 0


@needs_torch
def test_a_networks_greedy_return_is_exact_on_a_finite_mdp():
    result = rlbench.sweep(**DQN, env="FrozenLake-v1", steps=50, seeds=3)
    lake = load_problem({"builder": "from_gymnasium.gymnasium_problem", "source": "FrozenLake-v1"})
    for seed, found in enumerate(result.runs.final_eval_return):
        policy = np.eye(4)[[result.policy(seed)(s) for s in range(16)]] * lake.legal
        assert found == pytest.approx(exact.start_return(lake, policy, 1.0, 100))


def test_a_tables_policy_earns_its_score(tmp_path):
    result = rlbench.sweep(algo="q_learning", seeds=3, out=tmp_path)
    for tables in (result, rlbench.load(tmp_path)):
        env, policy = (
            gymnasium.make("rlbench.envs.gym_env:rlbench/CliffWalking-v0"),
            tables.policy(2),
        )
        (s, _), total, ended = env.reset(seed=0), 0, False
        while not ended:
            s, r, ended, _, _ = env.step(policy(s))
            total += r
        assert total == tables.runs.final_eval_return[2] == -13
    assert policy(cliff_walking().states[36]) == "up"
    with pytest.raises(InputError, match="No run has seed 3"):
        result.policy(3)
    with pytest.raises(InputError, match="learns no policy"):
        rlbench.sweep(algo="td0", seeds=1).policy()


def test_a_policy_is_refused_once_its_file_has_changed(choice, tmp_path):
    rlbench.sweep(algo="sarsa", env=choice, seeds=1, out=tmp_path / "out", plot=False)
    choice.write_text(choice.read_text().replace(",3,", ",0,"))
    with pytest.raises(InputError, match="files have changed"):
        rlbench.load(tmp_path / "out").policy()


def reports(V, states, actions, rewards, terminated, alpha):
    V[states[0]] += alpha
    return {"paid": rewards.sum(), "rms": 1.0 * len(rewards)}


def reports_control(Q, env):
    s, paid, done = env.reset(), 0.0, False
    while not done:
        Q[s, 0] += 1
        s, r, terminated, truncated = env.step(0)
        paid, done = paid + r, terminated or truncated
    return {"paid": paid, "rms": s}


def reports_plainly(Q, env):
    return reports_control(Q, env) | {"note": object()}


@pytest.mark.parametrize("budget", [{"episodes": 4}, {"steps": 12}])
@pytest.mark.parametrize("algo", [reports, reports_control, reports_plainly])
def test_a_function_reports_metrics_of_its_own(algo, budget, chain, caplog):
    result = rlbench.sweep(algo=algo, env=chain, seeds=2, **budget)
    assert result.runs.final_paid.tolist() == result.runs.mean_paid.tolist() == [7, 7]
    assert curve(result, "own_rms")[-1] == 3 and "late paid" in repr(result)
    assert ("plain Python" in caplog.text) == (algo is reports_plainly)
    assert "Paid" in [axes.get_ylabel() for axes in result.plot().axes]


def test_a_users_key_keeps_its_meaning_beside_a_built_in_one(chain):
    def learn(Q, env, steps=2, measure="a", total_steps=0.5, reward_rate=0.0, run_sd=1, late_rms=1):
        reports_control(Q, env)
        Q[0, 0] = steps + len(measure) + total_steps

    result = rlbench.sweep(
        algo=[learn, "sarsa"], env=chain, steps=3, measure=["b", "cc"], seeds=1, total_steps=10
    )
    assert result.values.query("algo == 'learn' and state == 'a'").value.tolist() == [14, 15]
    assert (result.runs.episodes == 500).all() and (result.runs.measured_total_steps == 1500).all()
    assert "Time of a run" in repr(result) and "measured_run_sd" in result.summary


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"steps": 10, "episodes": 10}, "one budget"),
        ({"steps": 0}, "steps=0 must be"),
        ({"steps": 10, "burn_in": 10}, "none of the 10 steps"),
        ({"measure": "q_rsm"}, "Did you mean q_rms"),
        ({"measure": "q_rms", "env": "cartpole"}, "needs a finite MDP"),
        ({"measure": "q_rms", "algo": "td0"}, "measure is not used by td0"),
        ({"watch_state": "nowhere"}, "no state 'nowhere'"),
        ({"algo": "td0", "env": "ab", "steps": 10}, "holds only 9"),
        ({"algo": ["sarsa", "q_learning"], "label": "mine"}, "a label of its own"),
    ],
)
def test_bad_input_names_its_cause(keys, cause):
    with pytest.raises(InputError, match=cause):
        rlbench.sweep(**{"algo": "sarsa"} | keys)


def test_either_budget_overrides_an_experiments():
    for name, budget in (("cliff_walking", "steps"), ("windy_gridworld", "episodes")):
        result = rlbench.sweep(experiment=name, seeds=2, **{budget: 20})
        assert (result.runs[f"total_{budget}"] == 20).all()


def test_a_label_names_an_arm(tmp_path):
    arms = [{"algo": "sarsa", "label": "bold", "epsilon": 0.5}, {"algo": "sarsa"}]
    result = rlbench.sweep(arms=arms, steps=50, seeds=2, out=tmp_path)
    assert rlbench.load(tmp_path).settings.algo.tolist() == ["bold", "sarsa"]
    assert "bold" in repr(result) and rlbench.check(tmp_path, exact=True)


def test_the_time_of_a_run_is_shown_and_not_checked(tmp_path):
    result = rlbench.sweep(algo="sarsa", steps=500, seeds=2, measure="q_rms", out=tmp_path)
    assert "Time of a run: sarsa " in repr(rlbench.load(tmp_path))
    assert result.manifest["settings"][0]["seconds"] > 0 and rlbench.check(tmp_path, exact=True)
    assert pickle.loads(pickle.dumps(result)).runs.equals(result.runs)


@needs_torch
@pytest.mark.parametrize("score", [None, "final_eval_return", "mean_eval_return"])
def test_compare_sets_a_table_against_a_network_at_equal_steps(score):
    arms = [DQN, {"algo": "q_learning", "alpha": [0.1, 0.5]}]
    found = rlbench.compare(arms=arms, env="cliff_walking", steps=100, seeds=3, score=score)
    assert found.scores.total_steps.tolist() == [100, 100] and len(found.differences) == 1
    assert set(found.scores.score) == {score or "mean_episode_return"}
    if score == "mean_eval_return":
        assert found.winners.curves.groupby("algo").step.nunique().tolist() == [25, 25]
    with pytest.raises(InputError, match="Give steps= alone"):
        rlbench.compare(arms=arms, env="cliff_walking")


def test_compare_shows_the_steps_that_episodes_took():
    found = rlbench.compare(algo="sarsa", epsilon=[0.1, 0.9], by="epsilon", episodes=20, seeds=6)
    steps = found.winners.runs.groupby("epsilon").total_steps.mean().tolist()
    assert found.scores.total_steps.tolist() == steps and (found.scores.ci_high <= -13).all()
    assert f"{steps[1]:,.0f}" in repr(found) and "times as many steps as" in repr(found)
