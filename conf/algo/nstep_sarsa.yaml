# @package _global_
defaults:
  - override /env: cliff_walking
algo:
  name: nstep_sarsa
  kind: control
  function: control.nstep_sarsa
  about: n-step SARSA
