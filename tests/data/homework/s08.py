from collections import defaultdict


def learn(V, states, actions, rewards, terminated, alpha, gamma, lambda_):
    elig = defaultdict(float)
    for t, r in enumerate(rewards):
        at_end = terminated and t + 1 == len(rewards)
        err = r + (0 if at_end else gamma * V[states[t + 1]]) - V[states[t]]
        elig[states[t]] += 1
        for x in elig:
            V[x] += alpha * err * elig[x]
            elig[x] *= gamma * lambda_
