import numpy as np


def choose(Q, s, epsilon):
    if np.random.rand() < epsilon:
        return np.random.randint(Q.shape[1])
    return np.random.choice(np.where(Q[s] == Q[s].max())[0])


def train(env, num_episodes, n=3, alpha=0.1, gamma=0.99, epsilon=0.1):
    Q = np.zeros([env.observation_space.n, env.action_space.n])
    for _ in range(num_episodes):
        s, _ = env.reset()
        S, A, R = [s], [choose(Q, s, epsilon)], [0]
        T, t = float("inf"), 0
        while True:
            if t < T:
                s, r, terminated, truncated, _ = env.step(A[t])
                S.append(s)
                R.append(r)
                if terminated or truncated:
                    T = t + 1
                else:
                    A.append(choose(Q, s, epsilon))
            tau = t - n + 1
            if tau >= 0:
                G = sum(gamma ** (i - tau - 1) * R[i] for i in range(tau + 1, min(tau + n, T) + 1))
                if tau + n < T:
                    G += gamma ** n * Q[S[tau + n], A[tau + n]]
                Q[S[tau], A[tau]] += alpha * (G - Q[S[tau], A[tau]])
            if tau == T - 1:
                break
            t += 1
    return Q
