# @package _global_
defaults:
  - override /env: cliff_walking
algo:
  name: q_learning
  kind: control
  function: control.q_learning
  takes: [features]
  about: Off-policy one-step control
  rule: "Q(S,A) ← Q(S,A) + α [R + γ maxₐ Q(S′,a) − Q(S,A)]"
