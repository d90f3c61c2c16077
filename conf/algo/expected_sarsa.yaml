# @package _global_
defaults:
  - override /env: cliff_walking
algo:
  name: expected_sarsa
  kind: control
  function: control.expected_sarsa
  about: SARSA toward the expected next value, under any policy
policy: null
