import itertools
from collections import defaultdict

import numpy as np


def make_policy(Q, epsilon, nA):
    def policy_fn(obs):
        probs = np.ones(nA) * epsilon / nA
        probs[np.argmax(Q[obs])] += 1.0 - epsilon
        return probs
    return policy_fn


def sarsa(env, num_episodes, discount_factor=1.0, alpha=0.5, epsilon=0.1):
    nA = env.action_space.n
    Q = defaultdict(lambda: np.zeros(nA))
    policy = make_policy(Q, epsilon, nA)
    for i_episode in range(num_episodes):
        state, _ = env.reset()
        action = np.random.choice(nA, p=policy(state))
        for t in itertools.count():
            next_state, reward, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                Q[state][action] += alpha * (reward - Q[state][action])
                break
            next_action = np.random.choice(nA, p=policy(next_state))
            td_target = reward + discount_factor * Q[next_state][next_action]
            Q[state][action] += alpha * (td_target - Q[state][action])
            state, action = next_state, next_action
    return Q
