"""The problems of the book's other chapters, against values from an independent implementation."""

import dataclasses

import numpy as np
import pytest
from problems import load, outcomes

from rlbench import exact
from rlbench.envs.policies import uniform
from rlbench.errors import InputError


def values(mdp, states, gamma, policy=None):
    """Of `policy`, or else the optimal ones."""
    if policy is None:
        v = exact.optimal_q(mdp, gamma).max(axis=1)
    else:
        v = exact.policy_values(mdp, policy, gamma)
    return [v[mdp.states.index(str(state))] for state in states]


def test_the_long_walk():
    walk = load("random_walk1000")
    found = values(walk, (1, 250, 1000), 1.0, uniform(walk))
    assert found == pytest.approx([-0.921960, -0.472702, 0.921960], abs=5e-7)
    assert walk.states[walk.start.argmax()] == "500"
    assert outcomes(walk, "2", "left") == [("1", 0.01, 0, False), ("end", 0.99, -1, True)]
    with pytest.raises(InputError, match=r"env\.size times env\.jump"):
        load("random_walk1000", size=1_000_000)


def test_dyna_maze():
    maze = load("dyna_maze")
    assert values(maze, ["r2c0"], 0.95) == pytest.approx([0.95**13])
    timed = dataclasses.replace(maze, reward=np.ones_like(maze.reward))
    assert values(timed, ["r2c0"], 1.0, uniform(maze)) == pytest.approx([868.73], abs=0.005)


def test_easy21():
    game = load("easy21")
    q = exact.optimal_q(game, 1.0)
    assert (np.count_nonzero(game.action_counts), game.actions) == (210, ("hit", "stick"))
    assert game.start[:-1] @ q[:-1].max(axis=1) == pytest.approx(0.063076, abs=5e-7)
    assert q[game.states.index("dealer10_player15")] == pytest.approx([-0.1914, -0.2968], abs=5e-5)


def test_bairds_behavior_leads_to_every_state_equally():
    star = load("baird")
    for name, expected in (("mostly_dashed", [1 / 7] * 7), ("solid", [0] * 6 + [1])):
        chance = np.repeat(star.policies[name].ravel(), np.diff(star.first_outcome))
        reached = np.bincount(star.next_state, chance * star.probability) / 7
        assert reached == pytest.approx(expected)
    assert not star.terminated.any() and not star.reward.any()


def test_a_server_that_was_just_taken_can_come_free():
    queue = load("access_control", servers=1)
    found = outcomes(queue, "free1_priority4", "accept")
    assert ("free1_priority8", pytest.approx(0.06 / 4), 4, False) in found
    assert queue.actions == ("reject", "accept")
    assert list(queue.action_counts) == [1] * 4 + [2] * 4


def test_gridworld():
    grid, top = load("gridworld"), [f"r0c{column}" for column in range(5)]
    random, optimal = values(grid, top, 0.9, uniform(grid)), values(grid, top, 0.9)
    assert random == pytest.approx([3.3090, 8.7893, 4.4276, 5.3224, 1.4922], abs=5e-5)
    assert optimal == pytest.approx([21.9775, 24.4194, 21.9775, 19.4194, 17.4775], abs=5e-5)


def test_small_gridworld():
    grid, cells = load("small_gridworld"), ("r0c1", "r0c2", "r0c3", "r1c1", "r1c2")
    assert values(grid, cells, 1.0, uniform(grid)) == pytest.approx([-14, -20, -22, -18, -20])


def test_car_rental():
    jack = load("car_rental")
    q = exact.optimal_q(jack, 0.9)
    assert q.max(axis=1)[[0, -1]] == pytest.approx([421.4141, 636.9896], abs=5e-5)
    for lots, moved in {(20, 0): 5, (10, 0): 4, (15, 5): 2, (10, 10): 0, (0, 20): -4}.items():
        s = jack.states.index("first{}_second{}".format(*lots))
        assert jack.actions[jack.action_ids[s, q[s].argmax()]] == str(moved)


def test_gambler():
    game = load("gambler")
    found = values(game, (1, 25, 50, 75, 99), 1.0)
    assert found == pytest.approx([0.002066, 0.16, 0.4, 0.64, 0.964333], abs=5e-7)
    best = exact.greedy_policy(game, exact.optimal_q(game, 1.0)) > 0
    assert np.count_nonzero(best.sum(axis=1) > 1) == 72
    assert list(best[game.states.index("51")].nonzero()[0] + 1) == [1, 49]
    fair = load("gambler", heads=0.5, goal=7)
    assert values(fair, range(1, 7), 1.0, uniform(fair)) == pytest.approx(np.arange(1, 7) / 7)


def test_river_swim():
    expected = [6137.93, 7214.76, 8839.45, 10931.80, 13547.10, 16795.56]
    assert values(load("river_swim"), range(6), 0.95) == pytest.approx(expected, abs=0.005)


def test_stochastic_wind():
    windy = load("windy_gridworld", king_moves=True, stochastic=True)
    assert values(windy, ["r3c0"], 1.0) == pytest.approx([-10.9646], abs=5e-5)
