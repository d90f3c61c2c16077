# @package _global_
env:
  name: lake_file
  builder: grid_file.read_grid
  about: A map with FrozenLake's letters and rewards, given as env=FILE
  source: null
  step_reward: 0.0
  goal_reward: 1.0
gamma: 0.99
