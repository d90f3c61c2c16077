# Iterative policy evaluation on the 4 x 4 grid (Figure 4.1)
algo: policy_evaluation
env: small_gridworld
raw: false
in_place: false
arms:
  - {iterations: [1, 2, 3, 10], tolerance: 0}
  - {in_place: [false, true]}
