"""Right training functions in the styles that students write, as text that tests can spoil."""

IMPORTS = "import random\nfrom collections import defaultdict\nimport numpy as np\n"

PICK = """
def pick(row, epsilon):
    if random.random() < epsilon:
        return random.randrange(len(row))
    return random.choice([a for a, value in enumerate(row) if value == max(row)])
"""

# name: (the method, its code)
LOOPS = {
    "array": ("q_learning", PICK + """
def train(env, episodes, alpha=0.1, gamma=0.99, epsilon=0.1):
    Q, returns = np.zeros((env.observation_space.n, env.action_space.n)), []
    for k in range(episodes):
        (s, _), done = env.reset(), False
        while not done:
            a = pick(Q[s], epsilon)
            s2, r, terminated, truncated, _ = env.step(a)
            Q[s, a] += alpha * (r + gamma * Q[s2].max() * (not terminated) - Q[s, a])
            s, done = s2, terminated or truncated
    return Q, returns
"""),
    "dict": ("sarsa", PICK + """
def train(env, n_episodes=500, lr=0.5, discount_factor=1.0, eps=0.1, max_steps=5000):
    Q = defaultdict(lambda: np.zeros(env.action_space.n))
    for k in range(n_episodes):
        s, _ = env.reset()
        a = pick(Q[s], eps)
        for _ in range(max_steps):
            s2, r, terminated, truncated, _ = env.step(a)
            a2 = pick(Q[s2], eps)
            Q[s][a] += lr * (r + discount_factor * Q[s2][a2] - Q[s][a])
            if terminated or truncated:
                break
            s, a = s2, a2
    return dict(Q)
"""),
    "slide": ("q_learning", PICK + """
alpha, gamma = 0.1, 0.9
epsilon = 0.2
q_table = np.zeros((16, 4))
def update_q_table(state, action, reward, next_state):
    target = reward + gamma * q_table[next_state, np.argmax(q_table[next_state, :])]
    q_table[state, action] += alpha * (target - q_table[state, action])
def train(env, episodes):
    for _ in range(episodes):
        (state, _), done = env.reset(), False
        while not done:
            action = pick(q_table[state], epsilon)
            next_state, reward, terminated, truncated, _ = env.step(action)
            update_q_table(state, action, reward, next_state)
            state, done = next_state, terminated or truncated
"""),
    "agent": ("expected_sarsa", PICK + """
class Agent:
    def __init__(self, actions, epsilon):
        self.q_table, self.actions, self.epsilon = {}, actions, epsilon
    def row(self, s):
        return self.q_table.setdefault(s, [2.0] * self.actions)
    def value(self, s):
        return (1 - self.epsilon) * max(self.row(s)) + self.epsilon * sum(self.row(s)) / 3
def train(env, steps, alpha=0.1, gamma=0.9, epsilon=0.1, seed=None):
    random.seed(seed)
    agent, (s, _) = Agent(env.action_space.n, epsilon), env.reset(seed=seed)
    for t in range(steps):
        agent.epsilon = epsilon * (1 - t / steps)
        a = pick(agent.row(s), agent.epsilon)
        s2, r, terminated, truncated, _ = env.step(a)
        following = env.reset()[0] if terminated or truncated else s2
        target = r if terminated else r + gamma * agent.value(s2)
        agent.row(s)[a] += alpha * (target - agent.row(s)[a])
        s = following
        yield agent
"""),
    "double": ("double_q", PICK + """
def train(env, episodes, alpha=0.1, gamma=0.9, epsilon=0.1):
    Q = np.random.rand(2, env.observation_space.n, env.action_space.n).astype(np.float32)
    for k in range(episodes):
        (s, _), done = env.reset(), False
        while not done:
            a = pick(Q[0, s] + Q[1, s], epsilon)
            s2, r, terminated, truncated, _ = env.step(a)
            i = random.randrange(2)
            target = r if terminated else r + gamma * Q[1 - i, s2, Q[i, s2].argmax()]
            Q[i, s, a] += alpha * 0.99**k * (target - Q[i, s, a])
            s, done = s2, terminated or truncated
    return Q.mean(axis=0)
"""),
    "mc": ("mc", """
def train(policy, env, num_episodes, gamma=1.0):
    returns, V = defaultdict(list), {}
    for _ in range(num_episodes):
        (s, _), steps, done = env.reset(), [], False
        while not done:
            s2, r, terminated, truncated, _ = env.step(policy(s))
            steps.append((s, r))
            s, done = s2, terminated or truncated
        G = 0 if terminated or s not in returns else sum(returns[s]) / len(returns[s])
        for s, r in reversed(steps):
            G = r + gamma * G
            returns[s].append(G)
            V[s] = sum(returns[s]) / len(returns[s])
    return V
"""),
    "td": ("td0", """
def train(env, episodes, alpha=0.1, gamma=1.0):
    V = np.full(env.observation_space.n, 0.5)
    for k in range(episodes):
        (s, _), done = env.reset(), False
        while not done:
            s2, r, terminated, truncated, _ = env.step(env.action_space.sample())
            delta = r + (0 if terminated else gamma * V[s2]) - V[s]
            V = V + alpha * delta * (np.arange(len(V)) == s)
            s, done = s2, terminated or truncated
    return V
"""),
}  # fmt: skip
