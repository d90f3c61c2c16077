import numpy as np


def td_lambda(env, policy, num_episodes, alpha=0.1, gamma=0.95, lam=0.8):
    nS = env.observation_space.n
    V = np.zeros(nS)
    for ep in range(num_episodes):
        E = np.zeros(nS)
        s, _ = env.reset()
        done = False
        while not done:
            s_next, r, terminated, truncated, _ = env.step(policy(s))
            delta = r + (0 if terminated else gamma * V[s_next]) - V[s]
            E[s] += 1
            s = s_next
            done = terminated or truncated
            for s in range(nS):
                V[s] += alpha * delta * E[s]
                E[s] *= gamma * lam
    return V
