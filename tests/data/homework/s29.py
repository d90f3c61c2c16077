import random


def pick(row, eps):
    if random.random() < eps:
        return random.randrange(len(row))
    m = max(row)
    return random.choice([i for i, v in enumerate(row) if v == m])


def run_sarsa(env, episodes, lr=0.1, gamma=0.9, eps=0.1):
    nS, nA = env.observation_space.n, env.action_space.n
    Q = [[0.0] * nA] * nS
    for ep in range(episodes):
        s, _ = env.reset()
        a = pick(Q[s], eps)
        while True:
            s_, r, term, trunc, _ = env.step(a)
            a_ = pick(Q[s_], eps)
            y = r if term else r + gamma * Q[s_][a_]
            Q[s][a] += lr * (y - Q[s][a])
            if term or trunc:
                break
            s, a = s_, a_
    return Q
