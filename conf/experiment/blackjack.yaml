# Monte Carlo prediction and control in blackjack (Figures 5.1, 5.2)
env: blackjack
alpha: 1/N
seeds: 10
raw: false
arms:
  - {algo: mc, visit: first, episodes: 500000, record_every: 10000}
  # One run, to draw. Its own record_every keeps it apart from the first arm.
  - {algo: mc, visit: first, episodes: [10000, 500000], record_every: 500000, seed: 0}
  - {algo: glie_mc, epsilon: [1/N**0.25, 1/k], episodes: 500000, record_every: 500000}
