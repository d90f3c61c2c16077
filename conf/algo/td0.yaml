# @package _global_
algo:
  name: td0
  kind: prediction
  function: prediction.td0
  takes: [features]
  about: One-step temporal difference
  rule: "V(S) ← V(S) + α [R + γ V(S′) − V(S)]"
