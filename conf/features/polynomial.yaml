# @package _global_
features:
  name: polynomial
  kind: polynomial
  about: Products of powers of the scaled state
  order: 5
# Every feature is active at once, so larger steps diverge.
alpha: 0.001
