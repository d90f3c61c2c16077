# @package _global_
features:
  name: fourier
  kind: fourier
  about: Cosines of the scaled state
  order: 5
# Every feature is active at once, so larger steps diverge.
alpha: 0.001
