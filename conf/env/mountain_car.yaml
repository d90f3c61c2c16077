# @package _global_
env:
  name: mountain_car
  builder: from_gymnasium.gymnasium_problem
  about: An underpowered car in a valley (Example 10.1); with bins, unless it has features
  source: rlbench/MountainCar-v0
  bins: [16, 16]
alpha: 0.5
epsilon: 0.0
