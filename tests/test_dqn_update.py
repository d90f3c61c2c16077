"""The stacked network against plain torch, and the parts of the algorithm one by one."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

pytest.importorskip("torch")

import torch
from dqn_setup import CARTPOLE, keys_for
from torch import nn

from rlbench.algorithms.dqn import learning
from rlbench.algorithms.dqn.exploration import EpsilonGreedy
from rlbench.algorithms.dqn.network import Network, Shape
from rlbench.algorithms.dqn.replay import ReplayBuffer
from rlbench.families.deep.cartpole import CartPoles
from rlbench.families.deep.recipe import recipe_of

CPU = torch.device("cpu")
SEEDS = np.array([3, 0, 8])


def hyperparameters(**keys):
    return recipe_of(CARTPOLE, keys_for(CARTPOLE, **keys)).hp


def sequential(q, seed):
    modules = []
    for layer in q.layers:
        linear = nn.Linear(*layer.weight.shape[1:])
        linear.load_state_dict({"weight": layer.weight[seed].T, "bias": layer.bias[seed, 0]})
        modules += [linear, nn.ReLU()]
    return nn.Sequential(*modules[:-1])


class PlainDqn:
    """One seed as anyone would write it, with autograd and torch.optim.Adam."""

    def __init__(self, q, seed, hp):
        self.net, self.shape, self.hp = sequential(q, seed), q.shape, hp
        self.target = copy.deepcopy(self.net)
        self.adam = torch.optim.Adam(self.net.parameters())

    def values(self, net, s):
        if not self.shape.one_hot:
            return net(s)
        index = s[:, 0].long()
        q = net(nn.functional.one_hot(index, self.shape.units[0]).float())
        return torch.where(torch.tensor(self.shape.legal)[index], q, -torch.inf)

    def update(self, s, a, r, s_next, terminated, lr):
        rows = torch.arange(len(s))
        with torch.no_grad():
            a_next = self.values(self.net if self.hp.double else self.target, s_next).argmax(1)
            v_next = self.values(self.target, s_next)[rows, a_next]
            y = torch.where(terminated[:, 0] == 1, r[:, 0], r[:, 0] + self.hp.gamma * v_next)
        loss = {"mse": nn.MSELoss(), "huber": nn.HuberLoss()}[self.hp.loss]
        self.adam.zero_grad()
        loss(self.values(self.net, s)[rows, a[:, 0].long()], y).backward()
        self.adam.param_groups[0]["lr"] = lr
        self.adam.step()


class Noise:
    """Environments whose states and rewards are random, with errors on both sides of Huber's 1."""

    def __init__(self, shape):
        self.shape, self.rng = shape, np.random.default_rng(0)
        self.s = self.states()

    def states(self):
        if self.shape.one_hot:
            return self.rng.integers(self.shape.units[0], size=(len(SEEDS), 1)).astype(np.float32)
        return self.rng.normal(size=(len(SEEDS), self.shape.units[0])).astype(np.float32)

    def step(self, a):
        self.s = self.states()
        return self.rng.normal(0, 2, len(a)), self.s, self.rng.random(len(a)) < 0.3


LEGAL = np.arange(3) < np.array([[1], [3], [2], [3], [1]])


@pytest.mark.parametrize(
    ("shape", "keys"),
    [
        (Shape([4, 64, 64, 2]), {}),
        (Shape([4, 64, 64, 2]), {"double": True}),
        (Shape([4, 64, 64, 2]), {"loss": "huber"}),
        (Shape([4, 64, 64, 2]), {"target_period": 1}),
        (Shape([4, 64, 64, 2]), {"target_period": 1, "double": True}),
        (Shape([4, 64, 64, 2]), {"replay": False}),
        (Shape([4, 64, 64, 2]), {"lr_final": None, "train_every": 1, "buffer_size": 7}),
        (Shape([6, 33, 9, 50, 3]), {"batch_size": 37, "double": True, "loss": "huber"}),
        (Shape([3, 5]), {"batch_size": 1}),
        (Shape([5, 20, 3], True, LEGAL), {}),
        (Shape([5, 20, 3], True, LEGAL), {"double": True}),
    ],
)
def test_each_update_equals_autograd_and_adam_seed_by_seed(shape, keys, monkeypatch):
    base = {"steps": 24, "learning_starts": 12, "train_every": 2, "target_period": 7, "gamma": 0.9}
    hp = hyperparameters(**base | {"batch_size": 64, "lr": 0.01, "lr_final": 0.002} | keys)
    batches = []

    class Watched(ReplayBuffer):
        def sample(self, device):
            batches.append(super().sample(device))
            return batches[-1]

    monkeypatch.setattr(learning, "ReplayBuffer", Watched)
    q = Network.random(shape, SEEDS, CPU)
    plain = [PlainDqn(q, seed, hp) for seed in range(len(SEEDS))]
    for t in learning.dqn(q, Noise(shape), SEEDS, hp):
        assert len(batches) == (t >= 12 and t % hp.train_every == 0)
        lr = 0.01 if hp.lr_final is None else 0.01 - 0.008 * (t - 1) / 24
        for seed, one in enumerate(plain):
            for batch in batches:
                one.update(*(field[seed] for field in batch), lr)
            if t % hp.target_period == 0:
                one.target.load_state_dict(one.net.state_dict())
            # A step moves a weight by about 1e-2; Adam magnifies rounding where gradients are tiny.
            ours = sequential(q, seed).state_dict()
            torch.testing.assert_close(ours, one.net.state_dict(), atol=3e-5, rtol=0)
        batches.clear()


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.integers(1, 70), min_size=2, max_size=4), st.integers(1, 70))
def test_forward_pass_equals_a_sequential_of_any_shape(units, rows):
    q = Network.random(Shape(units), SEEDS, CPU)
    s = torch.randn(len(SEEDS), rows, units[0], generator=torch.Generator().manual_seed(0))
    for seed in range(len(SEEDS)):
        torch.testing.assert_close(q(s)[seed], sequential(q, seed)(s[seed]))


def sampled_rewards(stored, **keys):
    """[seed, draw] from a buffer that was given the rewards 0, 1, 2, ..."""
    buffer = ReplayBuffer(SEEDS, 1, hyperparameters(**keys))
    for t in range(stored):
        mine = 1000.0 * np.arange(3) + t
        buffer.store(mine[:, None], mine, mine, mine[:, None] + 0.5, np.full(3, t % 2))
    batch = buffer.sample(CPU)
    assert torch.equal(batch.s, batch.r)
    assert torch.equal(batch.s_next, batch.a + 0.5)
    assert torch.equal(batch.terminated, batch.r % 2)
    return (batch.r[..., 0].numpy() - 1000 * np.arange(3)[:, None]).astype(int)


@pytest.mark.parametrize(("stored", "kept"), [(4, range(4)), (25, range(15, 25))])
def test_replay_samples_a_seeds_own_latest_transitions_uniformly(stored, kept):
    rewards = sampled_rewards(stored, buffer_size=10, batch_size=5000)
    assert not np.array_equal(rewards[0], rewards[1])
    for row in rewards:
        values, counts = np.unique(row, return_counts=True)
        assert values.tolist() == list(kept)
        np.testing.assert_allclose(counts / 5000, 1 / len(kept), atol=0.025)  # 4 s.d.


def test_without_replay_the_batch_is_the_latest_steps():
    for row in sampled_rewards(25, replay=False, batch_size=8):
        assert sorted(row) == list(range(17, 25))


@pytest.mark.parametrize(
    ("values", "epsilon", "shares"),
    [
        ([0, 0, 0, -np.inf], 0.0, [1 / 3, 1 / 3, 1 / 3, 0]),
        ([1, 2, -np.inf, 0], 0.3, [0.1, 0.8, 0, 0.1]),
        ([np.nan, np.nan, -np.inf, -np.inf], 0.5, [1, 0, 0, 0]),
    ],
)
def test_epsilon_greedy_shares_ties_and_skips_illegal_actions(values, epsilon, shares):
    choose, values = EpsilonGreedy(SEEDS), np.tile(np.float32(values), (3, 1))
    counts = np.bincount(np.ravel([choose(values, epsilon) for _ in range(3000)]), minlength=4)
    np.testing.assert_allclose(counts / 9000, shares, atol=0.02)  # 4 s.d.
    assert not counts[np.equal(shares, 0)].any()


def test_epsilon_falls_linearly_and_then_stays():
    hp = hyperparameters(epsilon=1.0, epsilon_final=0.2, epsilon_decay=100)
    assert [hp.epsilon_at(t) for t in (1, 51, 101, 999)] == pytest.approx([1, 0.6, 0.2, 0.2])
    assert hyperparameters(epsilon=0.3, epsilon_final=None).epsilon_at(999) == 0.3


def test_the_buffer_gets_the_true_last_state_and_only_real_terminations():
    envs = CartPoles(1, time_limit=3)
    envs.reset([0])
    for _ in range(3):
        s = envs.s
        _, s_next, terminated = envs.step(np.array([1]))
    assert not terminated[0]
    assert s_next[0, 1] == pytest.approx(s[0, 1] + 0.195, abs=0.005)  # pushed once more
    assert abs(envs.s).max() <= 0.05 < s_next[0, 1]
    assert envs.ended[0] == 1 and envs.just_ended[0]
