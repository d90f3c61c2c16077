"""Problems that are drawn by seed or change at a step: each run is held to its own table."""

import math

import numpy as np
import pytest
from problems import load
from runners import runner

import rlbench
from rlbench import exact

MEASURED = ["eval_return", "q_rms", "cumulative_regret", "cumulative_reward", "optimal_share"]
UP, RIGHT = 0, 1


def arm_values(seed, **options):
    return load("bandit", **options).tables(seed)[0].reward


def first_arm(env, episodes):
    for _ in range(episodes):
        env.reset()
        env.step(0)
        yield 2.5 * np.eye(2, 10)


def first_arm_once(Q, env):
    Q[env.reset(), 0] = 2.5
    env.step(0)


def right_then_up(env, steps):
    """The short way through the right gap, which it keeps to when that is closed."""
    Q, s = _right_then_up(), env.reset()[0]
    for _ in range(steps):
        s, _, terminated, _, _ = env.step(int(Q[s].argmax()))
        s = env.reset()[0] if terminated else s
        yield Q


def _right_then_up():
    maze = load("blocking_maze")
    return np.eye(4)[[UP if state.endswith("c8") else RIGHT for state in maze.states]]


def test_arms_are_normal_and_differ_by_seed():
    values = np.array([arm_values(seed, mean=4, spread=2) for seed in range(400)])
    assert (values.mean(), values.std()) == pytest.approx((4, 2), abs=0.13)  # four standard errors
    assert len(np.unique(values)) == values.size
    assert (arm_values(7) == arm_values(7)).all()


@pytest.mark.parametrize(
    ("arms", "largest"),
    [(1, 0), (2, 1 / math.sqrt(math.pi)), (3, 1.5 / math.sqrt(math.pi)), (10, 1.5387527308)],
)
def test_the_bandits_lines_are_the_mean_of_the_largest_arm(arms, largest):
    lines = load("bandit", arms=arms, mean=1, spread=2).lines(0.25)
    returns = [value for metric, _, value in lines if metric == "episode_return"]
    assert returns == pytest.approx([1 + 2 * largest, 1 + 1.5 * largest], abs=1e-9)
    assert ("optimal_share", "ε-greedy around q*", 0.75 + 0.25 / arms) in lines


@pytest.mark.parametrize("algo", [first_arm, first_arm_once])
def test_each_seed_is_scored_on_its_own_arms(algo):
    keys = {"env": "bandit", "env.reward_sd": 0, "episodes": 5, "seed": range(3, 33)}
    runs = rlbench.sweep(algo=algo, measure=[MEASURED], regret=True, **keys).runs
    values = np.array([arm_values(seed) for seed in runs.seed])
    gaps = values.max(axis=1) - values[:, 0]
    assert 0 < np.count_nonzero(gaps) < len(gaps)
    expected = {
        "mean_episode_return": values[:, 0],
        "final_cumulative_reward": 5 * values[:, 0],
        "mean_eval_return": values[:, 0],
        "final_cumulative_regret": 5 * gaps,
        "greedy_regret": gaps,
        "mean_optimal_share": gaps == 0,
        "late_optimal_share": gaps == 0,
        "final_q_rms": np.sqrt(np.mean((values - 2.5 * np.eye(1, 10)) ** 2, axis=1)),
    }
    for score, wanted in expected.items():
        assert runs[score].tolist() == pytest.approx(wanted.astype(float)), score


@pytest.mark.parametrize(
    ("env", "shortest"), [("blocking_maze", [10, 16]), ("shortcut_maze", [16, 10])]
)
def test_the_mazes_have_the_books_shortest_paths(env, shortest):
    best = [exact.optimal_q(mdp, 0.5)[mdp.start.argmax()].max() for mdp in load(env).phases]
    assert best == pytest.approx([0.5 ** (steps - 1) for steps in shortest])


# The way's 7th step enters the gap, and its 10th the goal.
@pytest.mark.parametrize(("change_at", "goals", "optimal_steps"), [(16, 1, 16), (17, 2, 20)])
@pytest.mark.parametrize("family", ["tabular", "training"])
def test_a_maze_and_its_truth_change_after_the_set_step(family, change_at, goals, optimal_steps):
    task = f"env=blocking_maze env.change_at={change_at} steps=21 record_every=1"
    if family == "training":
        history = rlbench.sweep(
            *task.split(), algo=right_then_up, measure=[MEASURED], seeds=1
        ).history
    else:
        table = dict(zip(load("blocking_maze").states, _right_then_up().tolist(), strict=True))
        del table["r0c8"]
        run = runner(f"q_learning {task} alpha=0 epsilon=0", init=table, measure=MEASURED)
        history = dict(zip(run.layout.metrics, run.run_plain(np.arange(1)).history[0], strict=True))
        assert np.isnan(run.layout.entries.exact).all() and not run.layout.truth
    assert history["eval_return"].tolist() == [1] * change_at + [0] * (21 - change_at)
    assert max(history["cumulative_reward"]) == goals
    # Back at the start, going right is no longer optimal.
    assert history["optimal_share"].tolist() == [1] * optimal_steps + [0] * (21 - optimal_steps)


@pytest.mark.parametrize(
    "overrides",
    ["q_learning env=bandit", "dyna_q_plus env=shortcut_maze env.change_at=40 steps=100"],
)
def test_a_run_is_the_same_in_any_block_and_uncompiled(overrides):
    run = runner(overrides)
    together = run.run(np.array([2, 5, 9]), raw=True).history
    np.testing.assert_allclose(run.run_plain(np.array([9])).history[0], together[2], rtol=1e-12)


def values_of_states(env, episodes, policy):
    env.reset()
    env.step(0)
    return np.zeros(2)


@pytest.mark.parametrize("algo", ["dqn", "td0", "value_iteration", "mc_es", values_of_states])
def test_methods_that_need_one_table_are_refused(algo):
    name = getattr(algo, "__name__", algo)
    with pytest.raises(rlbench.InputError, match=f"algo={name} .*(table varies|with one table)"):
        rlbench.sweep(algo=algo, env="bandit")


def test_features_get_no_line_from_a_table_that_changes():
    run = runner("sarsa env=blocking_maze features=tiles", steps=20)
    assert run.layout.truth == ()
    assert run.run_plain(np.arange(1)).scores[0, run.layout.scores.index("q_rms")] > 0


@pytest.mark.parametrize(
    ("overrides", "score", "mean", "run_sd", "runs"),
    [
        ("q_learning env=bandit", "final_optimal_share", 0.800, 0.40, 40_000),
        ("q_learning env=bandit explore=ucb", "final_optimal_share", 0.859, 0.35, 40_000),
        ("dyna_q planning=5 episodes=2", "final_episode_length", 148, 66, 1000),
        ("dyna_q planning=50 episodes=2", "final_episode_length", 39.4, 10.5, 1000),
        ("dyna_q env=blocking_maze planning=10", "final_cumulative_reward", 75.4, 39.2, 500),
        ("dyna_q_plus env=blocking_maze planning=10", "final_cumulative_reward", 134.2, 14.6, 500),
    ],
)
def test_means_agree_with_an_independent_implementation(overrides, score, mean, run_sd, runs):
    run, seeds = runner(overrides), 500
    found = run.run(np.arange(seeds), raw=False).scores[:, run.layout.scores.index(score)]
    assert found.mean() == pytest.approx(mean, abs=4 * run_sd * math.sqrt(1 / seeds + 1 / runs))
