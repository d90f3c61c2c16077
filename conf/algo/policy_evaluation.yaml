# @package _global_
defaults:
  - override /env: small_gridworld
algo:
  name: policy_evaluation
  kind: evaluation
  function: policy_evaluation
  about: Sweeps over a known model for a policy's values
  rule: "V(s) ← Σₐ π(a | s) Σ p(s′,r | s,a) [r + γ V(s′)]"
seeds: 1
in_place: true
tolerance: 1e-8
iterations: 100000
