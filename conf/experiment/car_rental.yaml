# Policy iteration on Jack's car rental (Figure 4.2)
algo: policy_iteration
env: car_rental
raw: false
arms:
  - {iterations: [1, 2, 3, 4], tolerance: 0}
  - {tolerance: 1e-8}
