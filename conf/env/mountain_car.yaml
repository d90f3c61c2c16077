# @package _global_
env:
  name: mountain_car
  builder: mountain_car.mountain_car
  about: An underpowered car in a valley (Example 10.1); with bins, unless it has features
  bins: [16, 16]
alpha: 0.5
epsilon: 0.0
