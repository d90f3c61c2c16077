from collections import defaultdict


def mc_prediction(policy, env, num_episodes, discount_factor=1.0):
    returns_sum = defaultdict(float)
    returns_count = defaultdict(int)
    V = defaultdict(float)
    for _ in range(num_episodes):
        episode = []
        state, _ = env.reset()
        while True:
            action = policy(state)
            nxt, reward, terminated, truncated, _ = env.step(action)
            episode.append((state, action, reward))
            if terminated or truncated:
                break
            state = nxt
        for state in set(x[0] for x in episode):
            first = next(i for i, x in enumerate(episode) if x[0] == state)
            G = sum(x[2] * discount_factor ** i for i, x in enumerate(episode[first:]))
            returns_sum[state] += G
            returns_count[state] += 1
            V[state] = returns_sum[state] / returns_count[state]
    return V
