# @package _global_
algo:
  name: td_lambda
  kind: prediction
  function: prediction.td_lambda
  needs: [order]
  takes: [features]
  about: TD(lambda), backward view
  rule: "δ = R + γ V(S′) − V(S); z ← γλ z; z(S) ← z(S) + 1; V ← V + α δ z"
