# @package _global_
defaults:
  - override /env: ring
algo:
  name: guess
  kind: search
  about: Random search over policies
boldness: 4
guesses: 6
seeds: 12
