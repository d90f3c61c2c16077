import random


def mc_control(env, num_episodes, gamma=0.9):
    actions = list(range(env.action_space.n))
    Q = {(s, a): 0.0 for s in range(env.observation_space.n) for a in actions}
    N = dict.fromkeys(Q, 0)
    for k in range(1, num_episodes + 1):
        eps = 1 / k
        s, _ = env.reset()
        history, over = [], False
        while not over:
            if random.random() < eps:
                a = random.choice(actions)
            else:
                top = max(Q[s, b] for b in actions)
                a = random.choice([b for b in actions if Q[s, b] == top])
            s2, r, term, trunc, _ = env.step(a)
            history.append((s, a, r))
            s, over = s2, term or trunc
        G = 0
        for s, a, r in reversed(history):
            G = r + gamma * G
            N[s, a] += 1
            Q[s, a] += (G - Q[s, a]) / N[s, a]
    return Q
