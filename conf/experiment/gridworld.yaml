# The values of the random and the optimal policy on the 5 x 5 grid (Figures 3.2, 3.5)
env: gridworld
raw: false
tolerance: 1e-12
arms:
  - {algo: policy_evaluation}
  - {algo: value_iteration}
