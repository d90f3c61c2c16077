# @package _global_
defaults:
  - override /env: blackjack
algo:
  name: glie_mc
  kind: control
  function: control.glie_mc
  needs: [order, episodes]
  takes: [features]
  about: Monte Carlo control
  rule: "Q(S,A) ← Q(S,A) + α [G − Q(S,A)]"
alpha: 1/N
epsilon: 1/k
