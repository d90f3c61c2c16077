# @package _global_
env:
  name: driving_home
  builder: examples.driving_home
  about: One logged drive home, with its first estimates (Example 6.1)
alpha: 1.0
init: null
episodes: null
seeds: 1
