import numpy as np


def train(env, num_episodes, alpha=0.1, gamma=0.99, epsilon=0.1):
    Q1 = Q2 = np.zeros((env.observation_space.n, env.action_space.n))
    for e in range(num_episodes):
        s, _ = env.reset()
        done = False
        while not done:
            if np.random.rand() < epsilon:
                a = env.action_space.sample()
            else:
                a = np.argmax(Q1[s] + Q2[s])
            s1, r, term, trunc, _ = env.step(a)
            if np.random.rand() < 0.5:
                v = 0 if term else Q2[s1, np.argmax(Q1[s1])]
                Q1[s, a] += alpha * (r + gamma * v - Q1[s, a])
            else:
                v = 0 if term else Q1[s1, np.argmax(Q2[s1])]
                Q2[s, a] += alpha * (r + gamma * v - Q2[s, a])
            s, done = s1, term or trunc
    return (Q1 + Q2) / 2
