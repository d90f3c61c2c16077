# @package _global_
defaults:
  - override /env: dyna_maze
algo:
  name: dyna_q_plus
  kind: control
  function: planning.dyna_q_plus
  verifiable: false
  about: Dyna-Q with a bonus for what it has long not tried
  rule: "Q(S,A) ← Q(S,A) + α [R + γ maxₐ Q(S′,a) − Q(S,A)], with R + κ√τ in the n steps from the model"
planning: 5
kappa: 0.0001
