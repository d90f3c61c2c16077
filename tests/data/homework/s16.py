def best_value(Q, s):
    best = 0.0
    for q in Q[s]:
        if q > best:
            best = q
    return best


def q_learning(Q, env, lr, discount_factor):
    s = env.reset()
    while True:
        a = env.epsilon_greedy(Q, s)
        s2, r, terminated, truncated = env.step(a)
        target = r if terminated else r + discount_factor * best_value(Q, s2)
        Q[s, a] += lr * (target - Q[s, a])
        if terminated or truncated:
            break
        s = s2
