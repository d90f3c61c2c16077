import numpy as np
def train(env, episodes, alpha=0.5, gamma=0.9, epsilon=0.3):
    nA = env.action_space.n
    Q = np.zeros((env.observation_space.n, nA))
    for k in range(episodes):
        s, _ = env.reset(); done = False
        while not done:
            a = env.action_space.sample() if np.random.rand() < epsilon else np.random.choice(np.flatnonzero(Q[s] == Q[s].max()))
            s2, r, term, trunc, _ = env.step(a)
            v = (1 - epsilon) * Q[s2].max() + epsilon * Q[s2].sum()
            Q[s, a] += alpha * (r + gamma * v * (not term) - Q[s, a])
            s, done = s2, term or trunc
        epsilon = max(0.01, epsilon * 0.99)
        alpha *= 0.99
    return Q
