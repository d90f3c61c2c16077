# @package _global_
algo:
  name: off_policy_mc
  kind: prediction
  function: off_policy.off_policy_mc
  needs: [order, episodes]
  about: Monte Carlo with importance sampling
  rule: "V(s) = Σ ρG / N (ordinary) or Σ ρG / Σ ρ (weighted), where ρ = Π π(A | S) / μ(A | S)"
  ignores:
    alpha: {weighting: weighted}
