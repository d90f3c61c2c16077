import numpy as np

rng = np.random.default_rng()


def select(q, eps):
    if rng.random() < eps:
        return int(rng.integers(len(q)))
    return int(rng.choice(np.flatnonzero(q == q.max())))


def sarsa(env, n_episodes, lr=0.1, gamma=0.95, eps=0.1):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    s, _ = env.reset()
    a = select(Q[s], eps)
    finished = 0
    while finished < n_episodes:
        s2, r, terminated, truncated, _ = env.step(a)
        a2 = select(Q[s2], eps)
        Q[s, a] += lr * (r + gamma * Q[s2, a2] * (not terminated) - Q[s, a])
        s, a = s2, a2
        if terminated or truncated:
            finished += 1
            if finished < n_episodes:
                s, _ = env.reset()
    return Q
