# @package _global_
env:
  name: maximization_bias
  builder: examples.maximization_bias
  about: Noisy rewards that make the worse action look better (Example 6.7)
  noisy_actions: 10
  reward_mean: -0.1
  reward_sd: 1.0
episodes: 300
