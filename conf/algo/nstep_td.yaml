# @package _global_
algo:
  name: nstep_td
  kind: prediction
  function: prediction.nstep_td
  needs: [order]
  takes: [features]
  about: n-step temporal difference
  rule: "V(S) ← V(S) + α [R₁ + γ R₂ + … + γⁿ⁻¹ Rₙ + γⁿ V(Sₙ) − V(S)]"
