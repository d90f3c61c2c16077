"""Right solutions in the styles that students write. As text, so that tests can spoil them."""

IMPORTS = "import random\nimport numpy as np\nfrom rlbench.helpers import *\n"
EPISODE = "V, states, actions, rewards, terminated"

OWN_CHOICE = """
def choose(Q, s, epsilon):
    if np.random.rand() < epsilon:
        return np.random.randint(Q.shape[1])
    return np.random.choice(np.flatnonzero(Q[s] == Q[s].max()))
"""

# name: (the method, its code)
SOLUTIONS = {
    "td": ("td0", f"""
def learn({EPISODE}, alpha, gamma):
    T = len(rewards)
    for t in range(T):
        s, r, s2 = states[t], rewards[t], states[t + 1]
        done = terminated and t == T - 1
        target = r if done else r + gamma * V[s2]
        V[s] += alpha * (target - V[s])
"""),
    "td_blend": ("td0", """
def learn(values, S, A, R, done, lr, discount):
    if done:
        values[S[-1]] = 0
    for s, r, s2 in zip(S, R, S[1:]):
        values[s] = (1 - lr) * values[s] + lr * (r + discount * values[s2])
    return values
"""),
    "td_buffer": ("td0", f"""
def learn({EPISODE}, *, alpha=0.1, gamma=1.0):
    new = dict(enumerate(V.astype(np.float32)))
    for t, r in enumerate(rewards):
        alive = not (terminated and t + 1 == len(rewards))
        delta = r + gamma * alive * new[states[t + 1]] - new[states[t]]
        new[states[t]] += step_size(alpha, states[t]) * delta
    np.copyto(V, list(new.values()))
"""),
    "mc": ("mc", f"""
def learn({EPISODE}, alpha, gamma):
    T = len(rewards)
    G, Gs = 0.0 if terminated else V[states[-1]], np.zeros(T)
    for t in reversed(range(T)):
        G = rewards[t] + gamma * G
        Gs[t] = G
    for t in range(T):
        V[states[t]] += alpha * (Gs[t] - V[states[t]])
"""),
    "mc_book": ("mc visit=first", f"""
def learn({EPISODE}, N, gamma):
    G, seen = 0 if terminated else V[states[-1]], set()
    for t in range(len(rewards) - 1, -1, -1):
        G = gamma * G + rewards[t]
        s = states[t]
        if s not in states[:t]:
            seen.add(s)
            N[s] += 1
            V[s] += (G - V[s]) / N[s]
"""),
    "mc_vectorised": ("batch_mc", f"""
def learn({EPISODE}, Total, N, gamma):
    r = np.append(rewards, 0 if terminated else V[states[-1]])
    G = [r[t:] @ gamma ** np.arange(len(r) - t) for t in range(len(rewards))]
    np.add.at(Total, states[:-1], G)
    N += np.bincount(states[:-1], minlength=len(V))
    np.divide(Total, N, out=V, where=N > 0)
"""),
    "mc_lists": ("mc", f"""
RETURNS = {{}}
def learn({EPISODE}, gamma, visit="every"):
    G = returns(rewards, gamma, 0 if terminated else V[states[-1]])
    for t, s in enumerate(states[:-1]):
        if visit == "every" or list(states).index(s) == t:
            RETURNS.setdefault(s, []).append(G[t])
            V[s] = np.mean(RETURNS[s])
"""),
    "mc_backward": ("mc", f"""
def learn({EPISODE}, alpha, gamma):
    G = 0.0 if terminated else V[states[-1]]
    for s, r in zip(states[-2::-1], rewards[::-1]):
        G = r + gamma * G
        V[s] += alpha * (G - V[s])
"""),
    "nstep": ("nstep_td", f"""
def learn({EPISODE}, alpha, gamma, n):
    T = len(rewards)
    for tau in range(T):
        end = min(tau + n, T)
        G = sum(gamma ** (k - tau) * rewards[k] for k in range(tau, end))
        if end < T or not terminated:
            G += gamma ** (end - tau) * V[states[end]]
        V[states[tau]] += alpha * (G - V[states[tau]])
"""),
    "lambda_return": ("lambda_return", f"""
def learn({EPISODE}, alpha, gamma, lambda_):
    T = len(rewards)
    G = np.zeros(T)
    G[-1] = rewards[-1] + (0 if terminated else gamma * V[states[-1]])
    for t in range(T - 2, -1, -1):
        G[t] = rewards[t] + gamma * ((1 - lambda_) * V[states[t + 1]] + lambda_ * G[t + 1])
    for t in range(T):
        V[states[t]] += alpha * (G[t] - V[states[t]])
"""),
    "td_lambda": ("td_lambda", f"""
def learn({EPISODE}, E, alpha, gamma, lam):
    E[:] = 0
    for t in range(len(rewards)):
        done = terminated and t == len(rewards) - 1
        delta = rewards[t] + (0 if done else gamma * V[states[t + 1]]) - V[states[t]]
        E[states[t]] += 1
        V += alpha * delta * E
        E *= gamma * lam
"""),
    "true_online": ("true_online_td", f"""
def learn({EPISODE}, alpha, gamma, lam):
    z, old, X = np.zeros(len(V)), 0.0, np.eye(len(V))
    for t, r in enumerate(rewards):
        x = X[states[t]]
        v, v2 = V @ x, 0 if terminated and t == len(rewards) - 1 else V[states[t + 1]]
        z = gamma * lam * z + (1 - alpha * gamma * lam * (z @ x)) * x
        V += alpha * (r + gamma * v2 - old) * z - alpha * (v - old) * x
        old = v2
"""),
    "batch_td": ("batch_td", f"""
STEPS = []
def learn({EPISODE}, gamma):
    for t, r in enumerate(rewards):
        STEPS.append((states[t], r, states[t + 1], terminated and t == len(rewards) - 1))
    s, r, s2, done = map(np.array, zip(*STEPS))
    N = np.maximum(np.bincount(s, minlength=len(V)), 1)
    change = np.ones(1)
    while abs(change).max() > 1e-6:
        change = np.bincount(s, r + gamma * V[s2] * ~done - V[s], len(V)) / N
        V += change
"""),
    "off_mc": ("off_policy_mc", f"""
def learn({EPISODE}, policy, behavior, alpha, gamma):
    G = returns(rewards, gamma, 0 if terminated else V[states[-1]])
    ratio = policy[states[:-1], actions] / behavior[states[:-1], actions]
    for t, s in enumerate(states[:-1]):
        V[s] += alpha * (ratio[t:].prod() * G[t] - V[s])
"""),
    "weighted_mc": ("off_policy_mc weighting=weighted", f"""
def learn({EPISODE}, C, pi, b, gamma):
    G, W = 0 if terminated else V[states[-1]], 1
    for t in reversed(range(len(rewards))):
        s, G = states[t], gamma * G + rewards[t]
        W *= pi[s, actions[t]] / b[s, actions[t]]
        if W == 0:
            break
        C[s] += W
        V[s] += W / C[s] * (G - V[s])
"""),
    "off_td": ("off_policy_td", f"""
def learn({EPISODE}, policy, behavior, alpha, gamma):
    for t, (s, a, r) in enumerate(zip(states, actions, rewards)):
        rho = policy[s, a] / behavior[s, a]
        target = r if terminated and t == len(rewards) - 1 else r + gamma * V[states[t + 1]]
        V[s] += alpha * rho * (target - V[s])
"""),
    "sarsa": ("sarsa", """
def learn(Q, env, alpha, gamma):
    s = env.reset()
    a = env.epsilon_greedy(Q, s)
    while True:
        s2, r, terminated, truncated = env.step(a)
        if terminated:
            Q[s, a] += alpha * (r - Q[s, a])
            return
        a2 = env.epsilon_greedy(Q, s2)
        Q[s, a] += alpha * (r + gamma * Q[s2, a2] - Q[s, a])
        if truncated:
            return
        s, a = s2, a2
"""),
    "sarsa_own_choice": ("sarsa", OWN_CHOICE + """
def learn(q, game, alpha, gamma, eps):
    s, over = game.reset(), False
    a = choose(q, s, eps)
    while not over:
        s2, r, terminated, truncated = game.step(a)
        a2 = choose(q, s2, eps)
        q[s][a] = (1 - alpha) * q[s][a] + alpha * (r + gamma * q[s2][a2] * (1 - terminated))
        s, a, over = s2, a2, terminated or truncated
"""),
    "nstep_sarsa": ("nstep_sarsa", """
def learn(Q, env, alpha, gamma, n):
    S, R, T, t = [env.reset()], [0], np.inf, 0
    A = [env.epsilon_greedy(Q, S[0])]
    while t - n + 1 < T:
        if t < T:
            s, r, terminated, truncated = env.step(A[t])
            S.append(s), R.append(r), A.append(env.epsilon_greedy(Q, s))
            T = t + 1 if terminated or truncated else T
        tau, end = t - n + 1, min(t + 1, T)
        if tau >= 0:
            G = sum(gamma ** (i - tau - 1) * R[i] for i in range(tau + 1, end + 1))
            if end < T or not terminated:
                G += gamma ** (end - tau) * Q[S[end], A[end]]
            Q[S[tau], A[tau]] += alpha * (G - Q[S[tau], A[tau]])
        t += 1
"""),
    "q": ("q_learning", """
def learn(Q, env, alpha, gamma):
    s, done = env.reset(), False
    while not done:
        a = env.epsilon_greedy(Q, s)
        s2, r, terminated, truncated = env.step(a)
        target = r if terminated else r + gamma * np.max(Q[s2])
        Q[s, a] += alpha * (target - Q[s, a])
        s, done = s2, terminated or truncated
"""),
    "q_own_choice": ("q_learning", """
def learn(Q, env, alpha, gamma, epsilon):
    s, done = env.reset(), False
    t, coin = 0, random.random()
    while not done:
        if np.random.rand() < epsilon:
            a = np.random.randint(Q.shape[1])
        else:
            a = np.random.choice(np.flatnonzero(Q[s] == Q[s].max()))
        s2, r, terminated, truncated = env.step(a)
        Q[s, a] += alpha * (r + gamma * Q[s2].max() * (not terminated) - Q[s, a])
        s, t, done = s2, t + 1, terminated or truncated
"""),
    "q_buffer": ("q_learning", """
rng = np.random.default_rng()
def learn(Q, env, alpha, gamma):
    s, steps, done = env.reset(), [], False
    while not done:
        if env.random() < env.epsilon(s):
            a = random.randrange(env.action_count(s))
        else:
            a = np.argmax(Q[s] + 1e-9 * rng.random(Q.shape[1]))
        s2, r, terminated, truncated = env.step(a)
        steps.append((s, a, r, s2, terminated))
        s, done = s2, terminated or truncated
    for s, a, r, s2, end in steps:
        Q[s, a] += step_size(alpha, s, a) * (r + (0 if end else gamma * max(Q[s2])) - Q[s, a])
"""),
    "expected": ("expected_sarsa", """
def learn(Q, env, alpha, gamma, epsilon):
    s, done = env.reset(), False
    while not done:
        a = env.epsilon_greedy(Q, s)
        s2, r, terminated, truncated = env.step(a)
        p = np.full(Q.shape[1], epsilon / Q.shape[1])
        p[Q[s2].argmax()] += 1 - epsilon
        Q[s, a] += alpha * (r + (0 if terminated else gamma * p @ Q[s2]) - Q[s, a])
        s, done = s2, terminated or truncated
"""),
    "off_sarsa": ("off_policy_sarsa", """
def learn(Q, env, policy, alpha, gamma):
    s, done = env.reset(), False
    while not done:
        a = env.epsilon_greedy(Q, s)
        s2, r, terminated, truncated = env.step(a)
        later = 0 if terminated else Q[s2, np.random.choice(Q.shape[1], p=policy[s2])]
        Q[s, a] += alpha * (r + gamma * later - Q[s, a])
        s, done = s2, terminated or truncated
"""),
    "double": ("double_q", """
def learn(Q, env, Q1, Q2, alpha, gamma):
    s, done = env.reset(), False
    while not done:
        a = env.epsilon_greedy(Q1 + Q2, s)
        s2, r, terminated, truncated = env.step(a)
        A, B = (Q1, Q2) if random.random() > 0.5 else (Q2, Q1)
        target = r if terminated else r + gamma * B[s2, A[s2].argmax()]
        A[s, a] += alpha * (target - A[s, a])
        s, done = s2, terminated or truncated
    Q[:] = (Q1 + Q2) / 2
"""),
    "sarsa_lambda": ("sarsa_lambda", OWN_CHOICE + """
def learn(Q, env, E, alpha, gamma, lam, epsilon, trace):
    E.fill(0)
    s, done = env.reset(), False
    a = choose(Q, s, epsilon)
    while not done:
        s2, r, terminated, truncated = env.step(a)
        a2 = choose(Q, s2, epsilon)
        delta = r + (0 if terminated else gamma * Q[s2, a2]) - Q[s, a]
        E *= gamma * lam
        E[s, a] = 1 if trace == "replacing" else E[s, a] + 1
        Q += alpha * delta * E
        s, a, done = s2, a2, terminated or truncated
"""),
    "glie": ("glie_mc", """
def learn(Q, env, N, gamma):
    s, steps, done = env.reset(), [], False
    while not done:
        a = env.epsilon_greedy(Q, s)
        s2, r, terminated, truncated = env.step(a)
        steps.append((s, a, r))
        s, done = s2, terminated or truncated
    G = 0 if terminated else Q[s, env.epsilon_greedy(Q, s)]
    for s, a, r in steps[::-1]:
        G = r + gamma * G
        N[s, a] += 1
        Q[s, a] += (G - Q[s, a]) / N[s, a]
"""),
}  # fmt: skip
