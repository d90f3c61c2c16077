# SARSA learns to cross a windy grid (Example 6.5)
env: windy_gridworld
algo: sarsa
steps: 8000
record_every: 20
seeds: 1000
raw: false
arms:
  - {env.king_moves: [false, true]}
  # The same runs stopped early, to count the episodes that they had completed.
  - {env.king_moves: false, steps: [1000, 2000, 3000, 4000, 5000, 6000, 7000]}
