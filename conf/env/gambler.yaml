# @package _global_
env:
  name: gambler
  builder: examples.gambler
  about: Stakes on a biased coin, to reach 100 (Example 4.3)
  heads: 0.4
  goal: 100
episodes: 10000
