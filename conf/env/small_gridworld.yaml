# @package _global_
env:
  name: small_gridworld
  builder: grids.small_gridworld
  about: A 4 x 4 grid that ends in two corners, at -1 a step (Example 4.1)
