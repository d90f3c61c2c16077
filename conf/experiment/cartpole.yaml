# DQN balances the pole; a table does so only with well-chosen bins
env: cartpole
seeds: 32
arms:
  - algo: dqn
  # Each table stops exploring for the 100 episodes that score it. On seeds 10000 to 10003, each
  # did best inside its range of alpha, and far worse with an epsilon that starts at 0.1.
  - {algo: q_learning, env.bins: [12, 12, 12, 12], alpha: [0.1, 0.2, 0.4, 0.8], epsilon: [0.4, 1],
     epsilon_final: 0, epsilon_decay: 800, burn_in: 800, episodes: 900}
  - {algo: q_learning, env.bins: [1, 4, 8, 12], alpha: [0.05, 0.1, 0.2, 0.4], epsilon: [0.4, 1],
     epsilon_final: 0, epsilon_decay: 500, burn_in: 500, episodes: 600}
