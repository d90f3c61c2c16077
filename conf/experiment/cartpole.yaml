# DQN balances the pole, where Q-learning on binned observations falls short
env: cartpole
seeds: 32
arms:
  - {algo: dqn}
  # Exploration stops at episode 500, so the last 100 episodes score the greedy policy.
  - {algo: q_learning, alpha: 0.2, epsilon: 1, epsilon_final: 0, epsilon_decay: 500, episodes: 600,
     burn_in: 500}
