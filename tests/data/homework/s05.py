def learn(V, states, actions, rewards, terminated, alpha, gamma):
    T = len(rewards)
    v = V[states[0]]
    for t in range(T):
        v_next = 0.0 if terminated and t == T - 1 else V[states[t + 1]]
        V[states[t]] = v + alpha * (rewards[t] + gamma * v_next - v)
        v = v_next
