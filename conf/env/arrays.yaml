# @package _global_
env:
  name: arrays
  builder: from_arrays.given_mdp
  about: From Python, arrays of probabilities and rewards, given as env=Mdp.from_arrays(P, R)
  source: null
gamma: 0.99
