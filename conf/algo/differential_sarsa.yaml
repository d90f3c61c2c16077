# @package _global_
defaults:
  - override /env: access_control
algo:
  name: differential_sarsa
  kind: control
  function: differential.differential_sarsa
  needs: [no_end]
  takes: [features]
  verifiable: false
  about: SARSA for the average reward of a task that never ends
  rule: "δ = R − R̄ + Q(S′,A′) − Q(S,A); R̄ ← R̄ + β δ; Q(S,A) ← Q(S,A) + α δ"
beta: 0.01
