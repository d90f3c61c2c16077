# DQN balances the pole; a table does so only with well-chosen bins
env: cartpole
steps: 50000
seeds: 32
arms:
  - algo: dqn
  # On seeds 10000 to 10005, each table did best inside its range of alpha, and worse with an
  # epsilon that starts at 0.1.
  - {algo: q_learning, env.bins: [12, 12, 12, 12], alpha: [0.1, 0.2, 0.4, 0.8], epsilon: [0.4, 1],
     epsilon_final: 0, record_every: 2000}
  - {algo: q_learning, env.bins: [1, 4, 8, 12], alpha: [0.05, 0.1, 0.2, 0.4], epsilon: [0.4, 1],
     epsilon_final: 0, record_every: 2000}
