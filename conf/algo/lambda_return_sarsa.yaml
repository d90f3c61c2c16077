# @package _global_
defaults:
  - override /env: cliff_walking
algo:
  name: lambda_return_sarsa
  kind: control
  function: control.lambda_return_sarsa
  needs: [order]
  about: SARSA(lambda), forward view
  rule: "Q(S,A) ← Q(S,A) + α [G(λ) − Q(S,A)], where G(λ) = R + γ [(1 − λ) Q(S′,A′) + λ G′(λ)]"
