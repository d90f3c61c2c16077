# The lambda-return, TD(lambda) and true online TD(lambda) (Figures 12.3, 12.6, 12.8)
env: random_walk19
algo: [lambda_return, td_lambda, true_online_td]
lam: [0, 0.4, 0.8, 0.9, 0.95, 0.975, 0.99, 1]
# exp(-k/10), since evenly spaced step sizes miss the minima.
alpha: [
  1, 0.905, 0.819, 0.741, 0.67, 0.607, 0.549, 0.497, 0.449, 0.407, 0.368, 0.333, 0.301, 0.273,
  0.247, 0.223, 0.202, 0.183, 0.165, 0.15, 0.135, 0.122, 0.111, 0.1, 0.0907, 0.0821, 0.0743,
  0.0672, 0.0608, 0.055, 0.0498, 0.0408, 0.0334, 0.0273, 0.0224, 0.0183, 0.015, 0.0123, 0.0101,
  0.00823, 0.00674
]
seeds: 1000
raw: false
