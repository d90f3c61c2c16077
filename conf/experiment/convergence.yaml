# Decaying exploration and step sizes approach q*, and constant ones do not
env: one_state_loop
gamma: 0.9
episodes: [10, 100, 1000, 10000]
record_every: 10000
seeds: 1000
raw: false
arms:
  - {algo: glie_mc, alpha: 1/N, epsilon: 1/N**0.5}
  - {algo: sarsa, alpha: 1/N**0.7, epsilon: 1/N**0.5}
  - {algo: [glie_mc, sarsa], alpha: 0.1, epsilon: 0.1}
  - {algo: sarsa, env: cliff_walking, gamma: 1, epsilon: 1/k, episodes: 1000000, seed: "range(0,12)"}
