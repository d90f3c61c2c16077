# Groups of states on the 1,000-state walk: Monte Carlo, TD(0) and n-step TD (Figures 9.1, 9.2)
env: random_walk1000
features: groups
raw: false
arms:
  - {algo: mc, alpha: 0.00002, episodes: 100000, seeds: 8}
  - {algo: nstep_td, n: 1, alpha: 0.0002, episodes: 100000, seeds: 8}
  - algo: nstep_td
    features.groups: 20
    n: [1, 2, 4, 8, 16, 32, 64, 128, 256, 512]
    alpha: [0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]
    episodes: 10
    seeds: 200
