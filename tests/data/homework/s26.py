import numpy as np


def train(env, num_episodes, alpha=0.1, gamma=0.99, epsilon=0.3):
    q_table = np.zeros((env.observation_space.n, env.action_space.n))
    all_rewards = []
    for episode in range(num_episodes):
        state, info = env.reset()
        done = False
        total = 0
        while not done:
            if np.random.uniform(0, 1) < epsilon:
                action = env.action_space.sample()
            else:
                action = np.argmax(q_table[state, :])
            new_state, reward, terminated, truncated, info = env.step(action)
            old_value = q_table[state, action]
            next_max = 0 if terminated else np.max(q_table[new_state])
            q_table[state, action] = (1 - alpha) * old_value + alpha * (reward + gamma * next_max)
            state = new_state
            total += reward
            done = terminated or truncated
        epsilon = max(0.01, epsilon * 0.999)
        all_rewards.append(total)
        if (episode + 1) % 500 == 0:
            print(f"Episode {episode + 1}: {np.mean(all_rewards[-100:]):.2f}")
    return q_table, all_rewards
