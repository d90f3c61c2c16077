import numpy as np


class Agent:
    def __init__(self, n_states, n_actions, lr, gamma, eps):
        self.q = np.zeros((n_states, n_actions))
        self.lr, self.gamma, self.eps = lr, gamma, eps
        self.rng = np.random.default_rng()

    def probs(self, s):
        best = self.q[s] == self.q[s].max()
        return self.eps / len(best) + (1 - self.eps) * best / best.sum()

    def act(self, s):
        p = self.probs(s)
        return int(self.rng.choice(len(p), p=p))

    def update(self, s, a, r, s2, terminal):
        future = 0.0 if terminal else self.probs(s2) @ self.q[s2]
        self.q[s, a] += self.lr * (r + self.gamma * future - self.q[s, a])


def train(env, n_episodes, lr=0.2, gamma=0.95, eps=0.1):
    agent = Agent(env.observation_space.n, env.action_space.n, lr, gamma, eps)
    for _ in range(n_episodes):
        s, _ = env.reset()
        done = False
        while not done:
            a = agent.act(s)
            s2, r, terminated, truncated, _ = env.step(a)
            agent.update(s, a, r, s2, terminated)
            s, done = s2, terminated or truncated
    return agent.q
