# @package _global_
env:
  name: baird
  builder: examples.baird
  about: Seven states on which off-policy learning with features can diverge (Figure 11.1)
features: baird
gamma: 0.99
alpha: 0.01
init: 1.0
policy: solid
behavior: mostly_dashed
steps: 1000
