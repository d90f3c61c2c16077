# @package _global_
env:
  name: random_walk
  builder: walks.random_walk
  about: Five states in a row, +1 on leaving right (Example 6.2)
  size: 5
  left_reward: 0.0
  right_reward: 1.0
init: 0.5
episodes: 100
