# @package _global_
env:
  name: river_swim
  builder: examples.river_swim
  about: A chain whose large reward lies against the current, for testing exploration
  size: 6
gamma: 0.95
steps: 20000
