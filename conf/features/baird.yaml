# @package _global_
features:
  name: baird
  kind: rows
  about: Eight weights for Baird's seven states; the default of env=baird
  weights: [1, 1, 1, 1, 1, 1, 10, 1]
  rows:
    "1": [2, 0, 0, 0, 0, 0, 0, 1]
    "2": [0, 2, 0, 0, 0, 0, 0, 1]
    "3": [0, 0, 2, 0, 0, 0, 0, 1]
    "4": [0, 0, 0, 2, 0, 0, 0, 1]
    "5": [0, 0, 0, 0, 2, 0, 0, 1]
    "6": [0, 0, 0, 0, 0, 2, 0, 1]
    "7": [0, 0, 0, 0, 0, 0, 1, 2]
