# @package _global_
defaults:
  - override /env: cliff_walking
algo:
  name: nstep_sarsa
  kind: control
  function: control.nstep_sarsa
  needs: [order]
  takes: [features]
  about: n-step SARSA
  rule: "Q(S,A) ← Q(S,A) + α [R₁ + γ R₂ + … + γⁿ⁻¹ Rₙ + γⁿ Q(Sₙ,Aₙ) − Q(S,A)]"
