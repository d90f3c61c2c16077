"""Right linear methods in the styles that students write, model-written and model-labelled."""

from student_solutions import EPISODE

DENSE = """
def phi(V, s):
    x = np.zeros(len(weights(V)))
    for i, value in features(V, s):
        x[i] = value
    return x
"""
PAIR = """
def phi(Q, s, a):
    x = np.zeros(weights(Q).shape)
    for i, b, value in features(Q, s, a):
        x[i, b] = value
    return x
"""
STEPS = """for t, r in enumerate(rewards):
        x, x2 = phi(V, states[t]), phi(V, states[t + 1])
        if terminated and t == len(rewards) - 1:
            x2 = 0 * x"""
RHO = "rho = policy[states[t], actions[t]] / behavior[states[t], actions[t]]"

# name: (the method, its code)
SOLUTIONS = {
    "td": ("td0", f"""
def learn({EPISODE}, alpha, gamma):
    w = weights(V)
    for t in range(len(rewards)):
        s, s2 = states[t], states[t + 1]
        g = 0 if terminated and t == len(rewards) - 1 else gamma
        target = rewards[t] + g * V[s2]
        delta = target - V[s]
        for i, x in features(V, s):
            w[i] += alpha * delta * x
"""),
    "td_dense": ("td0", f"""{DENSE}
def learn({EPISODE}, lr=0.01, discount=0.99):
    w = weights(V)
    {STEPS}
        w += lr * (r + discount * w @ x2 - w @ x) * x
"""),
    "td_falling": ("td0", f"""{DENSE}
played = []
def learn({EPISODE}, alpha, gamma):
    w = weights(V)
    played.append(1)
    {STEPS}
        w[:] = w + alpha / len(played) ** 0.5 * (r + gamma * w @ x2 - w @ x) * x
"""),
    "mc_backward": ("mc", f"""
def learn({EPISODE}, alpha, gamma):
    G = 0 if terminated else V[states[-1]]
    for s, r in zip(states[-2::-1], rewards[::-1]):
        G = r + gamma * G
        index, x = map(np.array, zip(*features(V, s)))
        weights(V)[index] += alpha * (G - weights(V)[index] @ x) * x
"""),
    "td_lambda": ("td_lambda", f"""
def learn({EPISODE}, Z, alpha, gamma, lam):
    w = weights(V)
    Z[:] = 0
    for t, r in enumerate(rewards):
        s, done = states[t], terminated and t + 1 == len(rewards)
        delta = r + (0 if done else gamma * V[states[t + 1]]) - V[s]
        Z *= gamma * lam
        for i, x in features(V, s):
            Z[i] += x
        w += alpha * delta * Z
"""),
    "td_lambda_by_state": ("td_lambda features=tiles", f"""
def learn({EPISODE}, E, alpha, gamma, lam):
    E[:] = 0
    for t, r in enumerate(rewards):
        s, done = states[t], terminated and t + 1 == len(rewards)
        delta = r + (0 if done else gamma * V[states[t + 1]]) - V[s]
        E[s] += 1
        for k in range(len(E)):
            V[k] += alpha * delta * E[k]
        E *= gamma * lam
"""),
    "true_online": ("true_online_td", f"""{DENSE}
def learn({EPISODE}, alpha, gamma, lam):
    w, z, v_old = weights(V), 0 * phi(V, 0), 0
    {STEPS}
        v, v2 = w @ x, w @ x2
        delta = r + gamma * v2 - v
        z = gamma * lam * z + (1 - alpha * gamma * lam * (z @ x)) * x
        w += alpha * (delta + v - v_old) * z - alpha * (v - v_old) * x
        v_old = v2
"""),
    "lstd": ("lstd", f"""{DENSE}
kept = dict(A=0, b=0)
def learn({EPISODE}, gamma):
    {STEPS}
        kept["A"] += np.outer(x, x - gamma * x2)
        kept["b"] += r * x
    A, b = kept["A"], kept["b"]
    weights(V)[:] = np.linalg.pinv(A) @ b
"""),
    "lstd_book": ("lstd", f"""{DENSE}
inverse = b = None
def learn({EPISODE}, gamma, small=0.01):
    global inverse, b
    if b is None:
        inverse, b = np.eye(len(weights(V))) / small, 0 * phi(V, 0)
    {STEPS}
        v = inverse.T @ (x - gamma * x2)
        inverse -= np.outer(inverse @ x, v) / (1 + v @ x)
        b += r * x
        weights(V)[:] = inverse @ b
"""),
    "tdc": ("tdc", f"""{DENSE}
def learn({EPISODE}, U, policy, behavior, alpha, beta, gamma):
    w = weights(V)
    {STEPS}
        {RHO}
        delta = r + gamma * w @ x2 - w @ x
        w += alpha * rho * (delta * x - gamma * x2 * (x @ U))
        U += beta * rho * (delta - U @ x) * x
"""),
    "emphatic": ("emphatic_td", f"""{DENSE}
def learn({EPISODE}, policy, behavior, alpha, gamma):
    w = weights(V)
    M, last = 0, 0
    {STEPS}
        {RHO}
        M = gamma * last * M + 1
        w += alpha * M * rho * (r + gamma * w @ x2 - w @ x) * x
        last = rho
"""),
    "q": ("q_learning", """
def learn(Q, env, alpha, gamma):
    w, s, done = weights(Q), env.reset(), False
    while not done:
        a = env.epsilon_greedy(Q, s)
        s2, r, terminated, truncated = env.step(a)
        target = r if terminated else r + gamma * Q[s2].max()
        delta = target - Q[s][a]
        for i, b, x in features(Q, s, a):
            w[i, b] += alpha * delta * x
        s, done = s2, terminated or truncated
"""),
    "sarsa_lambda": ("sarsa_lambda", f"""{PAIR}
def learn(Q, env, alpha, gamma, lam):
    w, s, done = weights(Q), env.reset(), False
    a, z = env.epsilon_greedy(Q, s), np.zeros(w.shape)
    while not done:
        s2, r, terminated, truncated = env.step(a)
        a2 = env.epsilon_greedy(Q, s2)
        x, x2 = phi(Q, s, a), phi(Q, s2, a2) * (not terminated)
        z = gamma * lam * z + x
        w += alpha * (r + gamma * (w * x2).sum() - (w * x).sum()) * z
        s, a, done = s2, a2, terminated or truncated
"""),
    "true_online_sarsa": ("true_online_sarsa", f"""{PAIR}
def learn(Q, env, Z, alpha, gamma, lam):
    w, s, done = weights(Q), env.reset(), False
    a, Z[:] = env.epsilon_greedy(Q, s), 0
    q = Q[s, a]
    while not done:  # as van Seijen and Sutton (2014) have it
        s2, r, terminated, truncated = env.step(a)
        a2, x = env.epsilon_greedy(Q, s2), phi(Q, s, a)
        q2 = 0 if terminated else Q[s2, a2]
        Z[:] = gamma * lam * Z + alpha * (1 - gamma * lam * np.vdot(Z, x)) * x
        w += (r + gamma * q2 - q) * Z + alpha * (q - Q[s, a]) * x
        s, a, q, done = s2, a2, q2, terminated or truncated
"""),
}  # fmt: skip
