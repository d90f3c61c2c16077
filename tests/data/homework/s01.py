import numpy as np


def episode(Q, env, alpha, gamma, lam):
    z = np.zeros(Q.shape)
    s = env.reset()
    a = env.epsilon_greedy(Q, s)
    while True:
        s2, r, term, trunc = env.step(a)
        z *= gamma * lam
        z[s, a] = 1.0
        d = r - Q[s, a]
        if term:
            Q += alpha * d * z
            return
        a2 = env.epsilon_greedy(Q, s2)
        d += gamma * Q[s2, a2]
        Q += alpha * d * z
        if trunc:
            return
        s, a = s2, a2
