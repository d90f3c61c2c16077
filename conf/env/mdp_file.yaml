# @package _global_
env:
  name: mdp_file
  builder: mdp_file.read_mdp
  about: A CSV of transitions, given as env=FILE
  source: null
gamma: 0.99
