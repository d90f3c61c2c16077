# @package _global_
env:
  name: gridworld
  builder: grids.jumping_gridworld
  about: A 5 x 5 grid with two paying jumps, which never ends (Example 3.5)
gamma: 0.9
steps: 50000
