# A bonus for exploring corrects a model that has gone out of date (Figures 8.4 and 8.5)
algo: [dyna_q, dyna_q_plus]
seeds: 500
record_every: 50
regret: false
raw: false
# With burn_in at the change, mean_reward_rate is the rate after it.
arms:
  - {env: blocking_maze, planning: 10, kappa: 0.0001, burn_in: 1000}
  - {env: shortcut_maze, planning: 50, kappa: 0.001, burn_in: 3000}
