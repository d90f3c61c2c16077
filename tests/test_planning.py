"""The planners, Monte Carlo control and Q(lambda). Small cases run uncompiled."""

from collections import Counter

import numpy as np
import pytest
from mdps import mdp_from, random_mdp
from problems import DATA
from runners import runner

import rlbench
from rlbench import exact
from rlbench.algorithms.memory import Room
from rlbench.algorithms.priority_queue import PriorityQueue
from rlbench.algorithms.world_model import Predecessors, WorldModel

PLANNERS = ("dyna_q", "dyna_q_plus", "prioritized_sweeping")
ROOM = Room((6, 3), None, {}, np.zeros)
CHAIN = mdp_from([("a", "go", "b", 1, 0, False), ("b", "go", "c", 1, 0, False),
                  ("c", "go", "end", 1, 8, True)])  # fmt: skip


def played(*args, seeds=1, **keys):
    return runner(*args, **keys).run_plain(np.arange(seeds))


@pytest.mark.parametrize("alpha", [0.3, "1/N"])
@pytest.mark.parametrize("algo", [*(f"{name} planning=0" for name in PLANNERS), "q_lambda lam=0"])
def test_special_cases_are_q_learning_bit_for_bit(algo, alpha):
    keys = {"gamma": 0.9, "alpha": alpha, "init": 0.7, "episodes": 15, "max_episode_steps": 6}
    for mdp in map(random_mdp, range(5)):
        ours, theirs = (played(name, mdp, **keys) for name in (algo, "q_learning"))
        assert ours.values.tolist() == theirs.values.tolist()


@pytest.mark.parametrize("algo", PLANNERS)
def test_planning_finds_q_star_of_a_deterministic_problem(algo):
    keys = {"alpha": 1.0, "epsilon": 1.0, "gamma": 0.9, "kappa": 0.0, "theta": 0.0, "episodes": 40}
    run = runner(f"{algo} env=small_gridworld planning=10", **keys)
    assert run.run_plain(np.arange(1)).values[0] == pytest.approx(run.layout.entries.exact)


def test_sweeping_works_backward_and_counts_its_updates():
    keys = {"alpha": 0.5, "gamma": 0.5, "episodes": 1}
    run = runner("prioritized_sweeping", CHAIN, **keys)
    assert [(u.state, u.after) for u in run.updates(0)] == [("c", 4), ("b", 1), ("a", 0.25)]
    assert played("prioritized_sweeping theta=1", CHAIN, **keys).values.tolist() == [[0, 1, 4]]
    for algo, count in (("prioritized_sweeping planning=2", 2), ("dyna_q planning=4", 15)):
        run = runner(algo, CHAIN, **keys)
        scores = run.run_plain(np.arange(2)).scores
        assert scores[:, run.layout.scores.index("final_update_count")].tolist() == [count] * 2


def test_only_planning_gets_the_bonus_and_untried_actions_stay_put():
    mdp = mdp_from([("s", action, "end", 1, 1, True) for action in "xy"])
    keys = {"alpha": 1.0, "gamma": 0.0, "kappa": 0.25, "epsilon": 0.0, "episodes": 4}
    updates = runner("dyna_q_plus planning=20", mdp, **keys).updates(0)
    assert [update.target for update in updates[::21]] == [1] * 4
    untried = [update for update in updates if update.action != updates[0].action]
    assert {(u.episode, u.target) for u in untried} == {(t, 0.25 * t**0.5) for t in (1, 2, 3, 4)}


def test_the_model_draws_a_state_and_then_an_action_and_keeps_the_last_outcome():
    model = WorldModel.new(ROOM)
    for step in [(4, 2, 1.0, 3, False), (1, 0, 2.0, 4, False), (4, 0, 3.0, 0, True)]:
        model.remember(*step)
    model.remember(4, 2, -1.0, 5, True)
    drawn = Counter(model.known_pair((k + 0.5) / 100) for k in range(100))
    assert drawn == {(4, 2): 25, (4, 0): 25, (1, 0): 50}
    assert (model.recall(4, 2), model.recall(1, 0)) == ((-1, 5, True), (2, 4, False))
    assert (model.tau(4, 2), model.tau(1, 0)) == (0, 2)


def test_the_queue_and_the_predecessors_agree_with_dicts():
    draws, queue, leading = (
        np.random.default_rng(0),
        PriorityQueue.new(ROOM),
        Predecessors.new(ROOM),
    )
    waiting, leads = {}, {}
    for s, a, s_next, ends, takes in draws.integers([6, 3, 6, 4, 3], size=(2000, 5)).tolist():
        queue.enqueue(s, a, priority := draws.random())
        waiting[s, a] = max(priority, waiting.get((s, a), 0))
        if takes == 0:
            assert max(waiting.values()) == waiting.pop(queue.dequeue())
        assert queue.is_empty() == (not waiting)

        leading.link(s, a, s_next, ends == 0)
        leads[s, a] = None if ends == 0 else s_next
        found = [leading.first_into(s)]
        while found[-1][0] >= 0:
            found.append(leading.next_after(*found[-1]))
        assert sorted(found[:-1]) == sorted(pair for pair in leads if leads[pair] == s)


def test_q_lambda_cuts_its_traces_where_it_explores(tmp_path):
    def first_value(last_action):
        rows = ["episode,state,action,reward", "1,a,x,0", f"1,b,{last_action},8"]
        (tmp_path / "log.csv").write_text("\n".join(rows))
        keys = {"alpha": 0.5, "gamma": 1, "lam": 0.5, "init": {"b": {"x": 2, "y": 0}}}
        return rlbench.sweep(algo="q_lambda", env=tmp_path / "log.csv", **keys).values.value[0]

    assert first_value("x") == 1 + 0.5 * 0.5 * (8 - 2)
    assert first_value("y") == 1


def test_exploring_starts_begin_at_every_pair_and_have_no_exact_returns():
    run = runner("mc_es env=small_gridworld", gamma=0.9, episodes=600, max_episode_steps=1)
    assert len({(u.state, u.action) for u in run.updates(0)}) == 14 * 4
    assert {metric for metric, _, _ in run.layout.truth} == {"eval_return"}
    assert "epsilon" not in run.keys


def test_off_policy_control_weighs_by_the_chance_at_the_time_of_the_choice():
    """Half of a's outcomes pay nothing at once, and the rest reach b, where x pays 1."""
    rows = [("a", "go", "b", 0.5, 0, False), ("a", "go", "end", 0.5, 0, True)]
    mdp = mdp_from([*rows, ("b", "x", "end", 1, 1, True), ("b", "y", "end", 1, 0, True)])
    assert exact.optimal_q(mdp, 1.0)[0, 0] == 0.5
    # Without weights, this would come to 1/3.
    values = played("off_policy_mc_control", mdp, epsilon=1.0, gamma=1.0, episodes=3000).values
    assert values[0, 0] == pytest.approx(0.5, abs=0.05)


def test_off_policy_control_bootstraps_at_a_time_limit():
    loop = mdp_from([("s", "stay", "s", 1, 1, False)])
    keys = {"gamma": 0.5, "init": 6.0, "episodes": 1, "max_episode_steps": 1}
    assert played("off_policy_mc_control", loop, **keys).values.tolist() == [[1 + 0.5 * 6]]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("mc_es env=cartpole", "algo=mc_es starts episodes in any state"),
        (f"mc_es env={DATA}/episodes.csv", "algo=mc_es starts episodes in any state"),
        ("mc_es epsilon=0.2", "epsilon is not used by mc_es"),
        (f"off_policy_mc_control env={DATA}/episodes.csv", "cannot use a log"),
        ("dyna_q planning=-1", "planning=-1 must be a whole number"),
    ],
)
def test_what_they_cannot_do_is_refused(overrides, message):
    with pytest.raises(rlbench.InputError, match=message):
        runner(overrides)


def test_verify_refuses_a_method_that_it_does_not_know():
    with pytest.raises(rlbench.InputError, match="against=dyna_q is no tabular method that verify"):
        rlbench.verify(lambda Q, env: None, against="dyna_q")


def test_a_planner_warns_of_random_outcomes(caplog):
    rlbench.sweep(algo="dyna_q", env="dyna_maze", episodes=1, seeds=1)
    assert "last outcome" not in caplog.text
    rlbench.sweep(algo="dyna_q", env="ring", episodes=1, seeds=1)
    assert "last outcome" in caplog.text


def test_a_maze_is_shown_by_its_steps_and_not_by_a_return_that_never_varies():
    result = rlbench.sweep(algo="dyna_q", planning=[0, 5], seeds=5)
    assert "late steps" in str(result) and "late return" not in str(result)
    duel = rlbench.compare(algo=["dyna_q", "q_learning"], env="dyna_maze", seeds=8)
    assert set(duel.scores.score) == {"mean_discounted_return"}
