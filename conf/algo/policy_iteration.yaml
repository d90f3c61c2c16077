# @package _global_
defaults:
  - override /env: car_rental
algo:
  name: policy_iteration
  kind: solution
  function: policy_iteration
  about: Evaluates a policy on a known model and makes it greedy, in turn
  rule: "evaluate π; then π(s) ← argmaxₐ Σ p(s′,r | s,a) [r + γ V(s′)]"
seeds: 1
in_place: true
tolerance: 1e-8
iterations: 100000
eval_sweeps: 10000
