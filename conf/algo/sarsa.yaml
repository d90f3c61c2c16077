# @package _global_
defaults:
  - override /env: cliff_walking
algo:
  name: sarsa
  kind: control
  function: control.sarsa
  needs: [order]
  takes: [features]
  about: On-policy one-step control
  rule: "Q(S,A) ← Q(S,A) + α [R + γ Q(S′,A′) − Q(S,A)]"
