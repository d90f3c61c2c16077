# @package _global_
algo:
  name: emphatic_td
  kind: prediction
  function: linear.emphatic_td
  needs: [order]
  takes: [features]
  about: Off-policy TD that weights each state by how much others lean on it
  rule: "w ← w + α M ρ δ x; M ← 1 + γ ρ M"
alpha: 0.01
