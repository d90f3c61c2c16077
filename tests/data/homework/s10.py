import numpy as np


def action_probs(q, epsilon):
    p = np.full(len(q), epsilon / len(q))
    best = np.flatnonzero(q == q.max())
    p[best] += (1 - epsilon) / len(best)
    return p


def train(env, num_episodes, alpha=0.1, gamma=0.99, epsilon=0.1):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    lengths = []
    for _ in range(num_episodes):
        state, _ = env.reset()
        steps, done = 0, False
        while not done:
            p = action_probs(Q[state], epsilon)
            action = np.random.choice(len(p), p=p)
            nxt, reward, terminated, truncated, _ = env.step(action)
            expected = 0 if terminated else np.dot(p, Q[nxt])
            Q[state, action] += alpha * (reward + gamma * expected - Q[state, action])
            state, done = nxt, terminated or truncated
            steps += 1
        lengths.append(steps)
    return Q, lengths
