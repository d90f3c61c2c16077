# @package _global_
algo:
  name: true_online_td
  kind: prediction
  function: prediction.true_online_td
  needs: [order]
  takes: [features]
  about: TD(lambda) with dutch traces
  rule: "z ← γλ z; z(S) ← z(S) + 1 − α z(S); Δ = V(S) − (V(S) before the last update); V ← V + α (δ + Δ) z; V(S) ← V(S) − α Δ"
