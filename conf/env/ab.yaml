# @package _global_
env:
  name: ab
  builder: examples.ab
  about: Eight logged episodes on which batch TD and Monte Carlo disagree (Example 6.4)
episodes: null
seeds: 1
