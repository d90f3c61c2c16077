# @package _global_
env:
  name: ring
  builder: examples.ring
  about: Three slippery states that all stay easy to reach, for watching control converge
