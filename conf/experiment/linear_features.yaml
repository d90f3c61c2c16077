# Fourier against polynomial bases, and one tiling against fifty (Figures 9.5, 9.10)
env: random_walk1000
algo: mc
episodes: 5000
seeds: 30
raw: false
arms:
  - {features: fourier, features.order: [5, 10, 20], alpha: 0.00005}
  - {features: polynomial, features.order: [5, 10, 20], alpha: 0.0001}
  - {features: tiles, features.tiles: 5, features.tilings: [1, 50], alpha: 0.0001, record_every: 50}
