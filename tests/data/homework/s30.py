def fold(rs, tail, gamma):
    for r in rs[::-1]:
        tail = r + gamma * tail
    return tail


def n_step_td(V, states, actions, rewards, terminated, alpha, gamma, n):
    T = len(rewards)
    for t in range(T):
        h = min(t + n, T)
        tail = 0.0 if (h == T and terminated) else V[states[h]]
        V[states[t]] += alpha * (fold(rewards[t:h], tail, gamma) - V[states[t]])
