import random
import numpy as np


def double_q_learning(env, episodes, alpha=0.1, gamma=0.99, epsilon=0.1):
    shape = (env.observation_space.n, env.action_space.n)
    QA, QB = np.zeros(shape), np.zeros(shape)
    for ep in range(episodes):
        s, _ = env.reset()
        while True:
            if random.random() < epsilon:
                a = random.randrange(shape[1])
            else:
                both = QA[s] + QB[s]
                a = random.choice(list(np.flatnonzero(both == both.max())))
            s2, r, term, trunc, _ = env.step(a)
            mine, other = (QA, QB) if random.random() < 0.5 else (QB, QA)
            boot = 0.0 if term else other[s2, mine[s2].argmax()]
            mine[s, a] += alpha * (r + gamma * boot - mine[s, a])
            if term or trunc:
                break
            s = s2
    return (QA + QB) / 2
