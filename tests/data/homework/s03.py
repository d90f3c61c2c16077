import numpy as np


def evaluate(env, policy, num_episodes, gamma=0.9):
    V = np.zeros(env.observation_space.n)
    N = np.zeros(env.observation_space.n)
    G = 0.0
    for i in range(num_episodes):
        s, _ = env.reset()
        path = []
        done = False
        while not done:
            s2, r, terminated, truncated, _ = env.step(policy(s))
            path.append((s, r))
            s, done = s2, terminated or truncated
        for s, r in path[::-1]:
            G = gamma * G + r
            N[s] += 1
            V[s] += (G - V[s]) / N[s]
    return V
