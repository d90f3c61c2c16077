# @package _global_
env:
  name: dyna_maze
  builder: grids.dyna_maze
  about: A 6 x 9 maze that pays 1 at its goal (Example 8.1)
gamma: 0.95
episodes: 50
