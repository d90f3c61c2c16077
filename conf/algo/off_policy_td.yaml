# @package _global_
algo:
  name: off_policy_td
  kind: prediction
  function: off_policy.off_policy_td
  about: TD(0) with importance sampling
