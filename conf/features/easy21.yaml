# @package _global_
features:
  name: easy21
  kind: boxes
  about: Overlapping ranges of the dealer's card and the player's sum (coarse coding)
  intervals:
    - [[1, 4], [4, 7], [7, 10]]
    - [[1, 6], [4, 9], [7, 12], [10, 15], [13, 18], [16, 21]]
