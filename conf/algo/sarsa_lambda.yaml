# @package _global_
defaults:
  - override /env: cliff_walking
algo:
  name: sarsa_lambda
  kind: control
  function: control.sarsa_lambda
  about: SARSA(lambda), backward view
