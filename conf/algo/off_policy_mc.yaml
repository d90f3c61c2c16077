# @package _global_
algo:
  name: off_policy_mc
  kind: prediction
  function: off_policy.off_policy_mc
  about: Monte Carlo with importance sampling
  ignores:
    alpha: {weighting: weighted}
