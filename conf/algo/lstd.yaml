# @package _global_
algo:
  name: lstd
  kind: prediction
  function: linear.lstd
  needs: [discount]
  takes: [features]
  about: Least-squares TD, the fixed point of TD(0) on all the episodes so far
  rule: "A ← A + x (x − γ x′)ᵀ; b ← b + R x; w = A⁻¹ b"
