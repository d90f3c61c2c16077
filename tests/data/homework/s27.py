def learn(V, states, actions, rewards, terminated, alpha, gamma, n):
    T = len(rewards)
    for t in range(T):
        end = min(t + n, T)
        G = 0.0
        for k in range(t, end):
            G += gamma ** (k - t) * rewards[k]
            if end < T or not terminated:
                G += gamma ** (end - t) * V[states[end]]
        V[states[t]] += alpha * (G - V[states[t]])
