# Ordinary and weighted importance sampling (Figures 5.3, 5.4)
algo: off_policy_mc
alpha: 1/N
visit: first
init: 0
raw: false
arms:
  - env: blackjack
    env.start: soft13_vs_2
    watch_state: soft13_vs_2
    weighting: [ordinary, weighted]
    episodes: [10, 10000]
    record_every: 1
    seeds: 1000
  # The same ten runs, stopped at evenly spaced points of a logarithmic axis.
  - env: one_state_loop
    watch_state: s
    weighting: ordinary
    episodes: [
      1, 2, 3, 4, 6, 7, 10, 13, 18, 24, 32, 42, 56, 75, 100, 130, 180, 240, 320, 420, 560, 750,
      1000, 1300, 1800, 2400, 3200, 4200, 5600, 7500, 10000, 13000, 18000, 24000, 32000, 42000,
      56000, 75000, 100000, 130000, 180000, 240000, 320000, 420000, 560000, 750000, 1000000
    ]
    record_every: 1000000
    seed: range(0,10)
  - env: one_state_loop
    watch_state: s
    weighting: [ordinary, weighted]
    episodes: 2000
    record_every: 2000
    seeds: 1000
