# @package _global_
env:
  name: windy_gridworld
  builder: grids.windy_gridworld
  about: A 7 x 10 grid with an upward wind (Example 6.5)
  king_moves: false
alpha: 0.5
