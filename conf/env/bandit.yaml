# @package _global_
env:
  name: bandit
  builder: bandit.bandit
  about: The ten-armed testbed, drawn anew for each seed (section 2.3)
  arms: 10
  mean: 0.0
  spread: 1.0
  reward_sd: 1.0
alpha: 1/N
episodes: 1000
measure: [optimal_share]
regret: false
