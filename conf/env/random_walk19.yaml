# @package _global_
env:
  name: random_walk19
  builder: walks.random_walk
  about: Nineteen states in a row, -1 on leaving left and +1 right (Example 7.1)
  size: 19
  left_reward: -1.0
  right_reward: 1.0
episodes: 10
