# @package _global_
defaults:
  - override /env: gambler
algo:
  name: value_iteration
  kind: solution
  function: value_iteration
  about: Sweeps over a known model for the optimal values
  rule: "V(s) ← maxₐ Σ p(s′,r | s,a) [r + γ V(s′)]"
seeds: 1
in_place: true
tolerance: 1e-8
iterations: 100000
