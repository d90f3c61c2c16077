# @package _global_
defaults:
  - override /env: cliff_walking
algo:
  name: double_q
  kind: control
  function: control.double_q
  about: Q-learning without maximization bias
  rule: "Q₁(S,A) ← Q₁(S,A) + α [R + γ Q₂(S′, argmaxₐ Q₁(S′,a)) − Q₁(S,A)], or the reverse"
