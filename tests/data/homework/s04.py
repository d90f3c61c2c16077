from collections import defaultdict
import numpy as np


class QAgent:
    def __init__(self, nA, lr, discount, eps):
        self.nA, self.lr, self.discount, self.eps = nA, lr, discount, eps
        self.q_values = defaultdict(lambda: np.zeros(nA))

    def get_action(self, obs):
        if np.random.random() < self.eps:
            return np.random.randint(0, self.nA - 1)
        q = self.q_values[obs]
        return int(np.random.choice(np.flatnonzero(q == q.max())))

    def update(self, obs, action, reward, terminated, next_obs):
        future = (not terminated) * np.max(self.q_values[next_obs])
        td = reward + self.discount * future - self.q_values[obs][action]
        self.q_values[obs][action] += self.lr * td


def train(env, n_episodes, learning_rate=0.1, discount_factor=0.95, epsilon=0.2):
    agent = QAgent(env.action_space.n, learning_rate, discount_factor, epsilon)
    for episode in range(n_episodes):
        obs, info = env.reset()
        done = False
        while not done:
            action = agent.get_action(obs)
            next_obs, reward, terminated, truncated, info = env.step(action)
            agent.update(obs, action, reward, terminated, next_obs)
            done = terminated or truncated
            obs = next_obs
    return agent.q_values
