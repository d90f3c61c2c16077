# TD(0) against constant-step Monte Carlo on five states (Example 6.2)
env: random_walk
seeds: 1000
raw: false
arms:
  - {algo: td0, alpha: [0.05, 0.1, 0.15]}
  - {algo: mc, alpha: [0.01, 0.02, 0.03, 0.04]}
  # One run, stopped at four moments. Its own record_every keeps it apart from the first arm.
  - {algo: td0, alpha: 0.1, episodes: [0, 1, 10, 100], seed: 0, record_every: 100}
