# @package _global_
defaults:
  - override /env: blackjack
algo:
  name: mc_es
  kind: control
  function: monte_carlo_control.mc_es
  needs: [table]
  exploring_starts: true
  verifiable: false
  about: Monte Carlo control with exploring starts
  rule: "Q(S,A) ← Q(S,A) + α [G − Q(S,A)], from a random first pair and greedy after it"
alpha: 1/N
visit: first
