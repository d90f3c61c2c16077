# Decaying exploration and step sizes approach q*, and constant ones do not
env: ring
episodes: [10, 30, 100, 300, 1000, 3000, 10000, 30000, 100000, 300000]
record_every: 300000
seeds: 150
raw: false
arms:
  - {algo: glie_mc, alpha: 1/N, epsilon: 1/N**0.5}
  - {algo: sarsa, alpha: 1/N**0.7, epsilon: 1/N**0.5}
  # These level off early and are noisier, so they get more runs and shorter ones.
  - {algo: [glie_mc, sarsa], alpha: 0.1, epsilon: 0.1, seeds: 1000,
     episodes: [10, 30, 100, 300, 1000, 3000, 10000]}
  - {algo: sarsa, env: cliff_walking, epsilon: 1/k, episodes: 1000000, record_every: 10000,
     seed: "range(0,12)"}
