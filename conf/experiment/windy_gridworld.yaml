# SARSA learns to cross a windy grid (Example 6.5)
env: windy_gridworld
algo: sarsa
episodes: 170
seeds: 1000
raw: false
arms:
  - {env.king_moves: [false, true]}
  - {env.king_moves: false, burn_in: 140}
