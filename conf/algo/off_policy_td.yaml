# @package _global_
algo:
  name: off_policy_td
  kind: prediction
  function: off_policy.off_policy_td
  takes: [features]
  about: TD(0) with importance sampling
  rule: "V(S) ← V(S) + α [ρ (R + γ V(S′)) − V(S)], where ρ = π(A | S) / μ(A | S)"
