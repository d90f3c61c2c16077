# Value iteration on the gambler's problem (Figure 4.3)
algo: value_iteration
env: gambler
raw: false
tolerance: 0
arms:
  - {iterations: [1, 2, 3, 32]}
  - {iterations: 100000}
