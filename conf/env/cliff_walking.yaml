# @package _global_
env:
  name: cliff_walking
  builder: grids.cliff_walking
  about: A 4 x 12 grid whose shortest path runs along a cliff (Example 6.6)
alpha: 0.5
