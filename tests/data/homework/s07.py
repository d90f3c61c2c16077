import numpy as np


def train(env, num_episodes, alpha=0.5, gamma=0.95, epsilon=0.1):
    rng = np.random.default_rng()
    Q = np.full((env.observation_space.n, env.action_space.n), 0)
    for _ in range(num_episodes):
        s, info = env.reset()
        done = False
        while not done:
            a = env.action_space.sample() if rng.random() < epsilon else int(Q[s].argmax())
            s2, r, terminated, truncated, info = env.step(a)
            target = r + gamma * Q[s2].max() * (not terminated)
            Q[s, a] = Q[s, a] + alpha * (target - Q[s, a])
            s = s2
            done = terminated or truncated
    return Q
