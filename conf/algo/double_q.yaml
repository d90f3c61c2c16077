# @package _global_
defaults:
  - override /env: cliff_walking
algo:
  name: double_q
  kind: control
  function: control.double_q
  about: Q-learning without maximization bias
