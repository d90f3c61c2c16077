# @package _global_
env:
  name: random_walk1000
  builder: walks.random_walk
  about: A thousand states in a row, with jumps of up to 100 (Example 9.1)
  size: 1000
  jump: 100
  left_reward: -1.0
  right_reward: 1.0
# Features are shared by many states, and Monte Carlo updates one many times in an episode.
alpha: 0.005
episodes: 1000
