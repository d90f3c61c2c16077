# @package _global_
defaults:
  - override /env: blackjack
algo:
  name: off_policy_mc_control
  kind: control
  function: monte_carlo_control.off_policy_mc_control
  needs: [choices]
  verifiable: false
  about: Monte Carlo control with weighted importance sampling
  rule: "Q(S,A) ← Q(S,A) + W / C(S,A) [G − Q(S,A)], where W = Π 1 / μ(A | S) over the greedy actions that follow"
