# @package _global_
defaults:
  - override /env: cliff_walking
algo:
  name: lambda_return_sarsa
  kind: control
  function: control.lambda_return_sarsa
  about: SARSA(lambda), forward view
