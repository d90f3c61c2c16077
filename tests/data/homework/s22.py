def monte_carlo(V, states, actions, rewards, terminated, N, gamma):
    visited = list(states[:-1])
    G = 0.0 if terminated else V[states[-1]]
    returns = []
    for r in rewards[::-1]:
        G = r + gamma * G
        returns.insert(0, G)
    for s in visited:
        N[s] += 1
        V[s] += (returns[visited.index(s)] - V[s]) / N[s]
