# @package _global_
defaults:
  - override /env: cliff_walking
algo:
  name: expected_sarsa
  kind: control
  function: control.expected_sarsa
  takes: [features]
  about: SARSA toward the expected next value, under any policy
  rule: "Q(S,A) ← Q(S,A) + α [R + γ Σₐ π(a | S′) Q(S′,a) − Q(S,A)]"
policy: null
