# @package _global_
env:
  name: gymnasium
  builder: from_gymnasium.gymnasium_problem
  about: Any Gymnasium id with discrete actions, given as env=ID
  source: null
gamma: 0.99
