class SarsaAgent:
    def __init__(self, table, chooser, info):
        self.q = table
        self.chooser = chooser
        self.step_size = info["step_size"]
        self.discount = info["discount"]
        self.prev = None

    def _nudge(self, goal):
        self.q[self.prev] += self.step_size * (goal - self.q[self.prev])

    def agent_start(self, state):
        self.prev = (state, self.chooser(state))
        return self.prev[1]

    def agent_step(self, reward, state):
        current = (state, self.chooser(state))
        self._nudge(reward + self.discount * self.q[current])
        self.prev = current
        return current[1]

    def agent_end(self, reward):
        self._nudge(reward)


def run_episode(Q, env, alpha, gamma):
    agent = SarsaAgent(Q, lambda s: env.epsilon_greedy(Q, s), {"step_size": alpha, "discount": gamma})
    action = agent.agent_start(env.reset())
    while True:
        state, reward, terminal, timeout = env.step(action)
        if terminal:
            agent.agent_end(reward)
            return
        action = agent.agent_step(reward, state)
        if timeout:
            return
