# @package _global_
defaults:
  - override /env: cliff_walking
algo:
  name: off_policy_sarsa
  kind: control
  function: control.off_policy_sarsa
  takes: [features]
  about: SARSA toward an action drawn from another policy
  rule: "Q(S,A) ← Q(S,A) + α [R + γ Q(S′,A′) − Q(S,A)], where A′ is drawn from the target policy"
