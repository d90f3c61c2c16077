# DQN balances the pole; a table does so only with well-chosen bins
env: cartpole
seeds: 32
arms:
  - algo: dqn
  # Each table gets at least DQN's steps, and stops exploring for the 100 episodes that score it.
  - {algo: q_learning, env.bins: [12, 12, 12, 12], alpha: 0.2, epsilon: 1, epsilon_final: 0,
     epsilon_decay: 800, burn_in: 800, episodes: 900}
  - {algo: q_learning, env.bins: [1, 4, 8, 12], alpha: 0.2, epsilon: 1, epsilon_final: 0,
     epsilon_decay: 500, burn_in: 500, episodes: 600}
