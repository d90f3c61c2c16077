# @package _global_
defaults:
  - override /env: cliff_walking
algo:
  name: sarsa_lambda
  kind: control
  function: control.sarsa_lambda
  needs: [order]
  takes: [features]
  about: SARSA(lambda), backward view
  rule: "δ = R + γ Q(S′,A′) − Q(S,A); z ← γλ z; z(S,A) ← z(S,A) + 1; Q ← Q + α δ z"
