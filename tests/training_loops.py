"""Whole training loops, in the styles that people write them."""

import random
from collections import defaultdict

import numpy as np


def q_array(env, num_episodes, alpha=0.5, gamma=1.0, epsilon=0.1):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    for _ in range(num_episodes):
        s, _ = env.reset()
        done = False
        while not done:
            best = np.flatnonzero(Q[s] == Q[s].max())
            a = env.action_space.sample() if random.random() < epsilon else random.choice(best)
            s_next, r, terminated, truncated, _ = env.step(a)
            Q[s, a] += alpha * (r + gamma * Q[s_next].max() * (not terminated) - Q[s, a])
            s, done = s_next, terminated or truncated
    return Q


class Agent:
    def __init__(self, actions, lr, discount_factor, eps):
        self.counts = defaultdict(lambda: np.zeros(actions))
        self.q_values = defaultdict(lambda: np.zeros(actions))
        self.rng = np.random.default_rng(0)
        self.actions, self.lr, self.discount, self.eps = actions, lr, discount_factor, eps

    def act(self, s):
        if self.rng.random() < self.eps:
            return int(self.rng.integers(self.actions))
        return int(np.argmax(self.q_values[s]))

    def update(self, s, a, r, terminated, s_next):
        target = r + self.discount * max(self.q_values[s_next]) * (not terminated)
        self.q_values[s][a] += self.lr * (target - self.q_values[s][a])
        self.counts[s][a] += 1


def with_agent(
    env, n_episodes=200, lr=0.5, discount_factor=1.0, eps=0.1, epsilon_decay=1.0, plot=False
):
    agent, rewards = Agent(env.action_space.n, lr, discount_factor, eps), []
    for _ in range(n_episodes):
        s, _ = env.reset(seed=42)
        done = False
        rewards.append(0)
        while not done:
            a = agent.act(s)
            s_next, r, terminated, truncated, _ = env.step(a)
            agent.update(s, a, r, terminated, s_next)
            s, done = s_next, terminated or truncated
            rewards[-1] += r
        agent.eps *= epsilon_decay
    env.close()
    return rewards, agent


q_table, ALPHA, GAMMA = np.zeros((500, 4)), 0.5, 1.0


def update_q_table(state, action, reward, next_state):
    target = reward + GAMMA * q_table[next_state, np.argmax(q_table[next_state, :])]
    q_table[state, action] += ALPHA * (target - q_table[state, action])


def with_global_table(env, episodes):
    np.random.seed(42)
    for _ in range(episodes):
        (state, _), done = env.reset(), False
        while not done:
            explores = np.random.rand() < 0.1
            action = np.random.randint(4) if explores else np.argmax(q_table[state])
            next_state, reward, done, _, _ = env.step(action)
            update_q_table(state, action, reward, next_state)
            state = next_state
    return q_table


def td_yielding(policy, env, episodes, alpha=0.1, gamma=1.0, every=1):
    V = defaultdict(float)
    for episode in range(1, episodes + 1):
        (s, _), done = env.reset(), False
        while not done:
            s_next, r, terminated, truncated, _ = env.step(policy(s))
            V[s] += alpha * (r + gamma * V[s_next] * (not terminated) - V[s])
            s, done = s_next, terminated or truncated
        if episode % every == 0:
            yield V


def td_returning(policy, env, episodes, alpha=0.1, gamma=1.0):
    *_, V = td_yielding(policy, env, episodes, alpha, gamma)
    return V
