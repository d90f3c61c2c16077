import numpy as np


def learn(Q, env, alpha, gamma, lmbda):
    E = np.zeros_like(Q)
    s = env.reset()
    a = env.epsilon_greedy(Q, s)
    done = False
    while not done:
        sp, r, terminated, truncated = env.step(a)
        ap = env.epsilon_greedy(Q, sp)
        delta = r - Q[s, a] + (0.0 if terminated else gamma * Q[sp, ap])
        E[s] += 1
        Q += alpha * delta * E
        E *= gamma * lmbda
        s, a, done = sp, ap, terminated or truncated
