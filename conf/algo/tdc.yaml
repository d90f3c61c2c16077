# @package _global_
algo:
  name: tdc
  kind: prediction
  function: linear.tdc
  takes: [features]
  about: Off-policy TD with gradient correction
  rule: "w ← w + α ρ [δ x − γ x′ (xᵀv)]; v ← v + β ρ (δ − xᵀv) x"
beta: 0.05
