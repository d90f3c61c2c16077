import numpy as np


def learn(Q, env, step_size, gamma):
    s = env.reset()
    terminated = truncated = False
    while not terminated and not truncated:
        a = env.epsilon_greedy(Q, s)
        ns, r, terminated, truncated = env.step(a)
        target = r
        if not terminated:
            row = Q[ns][np.isfinite(Q[ns])]
            e = env.epsilon(ns)
            target = r + gamma * ((1 - e) * row.max() + e * row.mean())
        Q[s, a] += step_size * (target - Q[s, a])
        s = ns
