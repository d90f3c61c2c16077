# @package _global_
defaults:
  - override /env: dyna_maze
algo:
  name: dyna_q
  kind: control
  function: planning.dyna_q
  verifiable: false
  about: Q-learning that also replays steps from a learned model
  rule: "Q(S,A) ← Q(S,A) + α [R + γ maxₐ Q(S′,a) − Q(S,A)], for each real step and n from the model"
planning: 5
