# @package _global_
defaults:
  - override /env: cliff_walking
algo:
  name: q_lambda
  kind: control
  function: q_lambda.q_lambda
  needs: [order]
  verifiable: false
  takes: [features]
  about: Watkins's Q(lambda)
  rule: "δ = R + γ maxₐ Q(S′,a) − Q(S,A); z ← γλ z, or 0 after exploring; z(S,A) ← z(S,A) + 1; Q ← Q + α δ z"
