import numpy as np


def learn(V, states, actions, rewards, terminated, alpha, gamma):
    T = len(rewards)
    G = np.zeros(T + 1)
    if not terminated:
        G[T] = V[states[T]]
    for t in reversed(range(T)):
        G[t] = rewards[t] + gamma * G[t + 1]
    for t in range(T):
        V[states[t]] += alpha * (G[t] - V[states[t]])
