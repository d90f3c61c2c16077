# @package _global_
defaults:
  - override /env: dyna_maze
algo:
  name: prioritized_sweeping
  kind: control
  function: planning.prioritized_sweeping
  verifiable: false
  about: Planning backward from the values that change most
  rule: "Q(S,A) ← Q(S,A) + α [R + γ maxₐ Q(S′,a) − Q(S,A)], for the n pairs whose error is largest"
planning: 5
theta: 0.0001
