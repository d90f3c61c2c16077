# The bias and variance of Monte Carlo and TD(0), against the exact value
env: random_walk
watch_state: C
init: 0
alpha: 1/N
gamma: [1, 0.9]
seeds: 1000
raw: false
arms:
  - {algo: mc, visit: [first, every]}
  - {algo: td0}
  - {algo: [mc, td0], alpha: 0.1, gamma: 0.9}
