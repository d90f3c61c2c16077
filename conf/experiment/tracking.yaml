# When the rewards change, a constant step size recovers and 1/N lags
env: random_walk
episodes: 400
flip_at: 200
watch_state: C
seeds: 1000
raw: false
arms:
  - {algo: mc, visit: first, alpha: [0.05, 1/N]}
  - {algo: td0, alpha: [0.05, 1/N]}
