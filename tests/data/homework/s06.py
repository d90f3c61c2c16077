def learn(Q, env, alpha, gamma, n):
    s = env.reset()
    a = env.epsilon_greedy(Q, s)
    buf = []
    done = False
    while not done:
        s2, r, terminated, truncated = env.step(a)
        a2 = env.epsilon_greedy(Q, s2)
        buf.append((s, a, r))
        if len(buf) == n:
            G = 0.0 if terminated else Q[s2, a2]
            for item in buf[::-1]:
                G = item[2] + gamma * G
            s0, a0, _ = buf.pop(0)
            Q[s0, a0] += alpha * (G - Q[s0, a0])
        s, a, done = s2, a2, terminated or truncated
